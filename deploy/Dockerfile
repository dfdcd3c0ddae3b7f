# Build it from the root of a clone: docker build --file deploy/Dockerfile --tag codemode .
FROM node:22-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm ci && npm pack --pack-destination /tmp

FROM node:22-bookworm-slim
COPY --from=build /tmp/codemode-*.tgz /tmp/
RUN npm install --global /tmp/codemode-*.tgz && rm -r /tmp/codemode-*.tgz /root/.npm \
  && install --directory --owner=node --mode=700 /var/lib/codemode
USER node
WORKDIR /home/node
ENV XDG_STATE_HOME=/var/lib
# This builds the sandbox's snapshot, so that no container has to.
RUN codemode run --code None && rm -rf /var/lib/codemode/*
EXPOSE 8080
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:8080/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
CMD ["codemode", "serve", "--config", "/etc/codemode/team.json", "--http", "0.0.0.0:8080"]
