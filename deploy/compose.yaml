# Two replicas on one PostgreSQL. Put your servers in team.json beside this file, then:
#   DATABASE_PASSWORD=... DEV_TOKEN=... docker compose --file deploy/compose.yaml up
# The replicas listen on ports 8081 and 8082 of loopback. Name those in nginx.conf, and set PUBLIC_URL to the
# address at which hosts reach nginx, such as https://codemode.example.com/mcp.
x-replica: &replica
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    database: { condition: service_healthy }
  environment:
    STORE_URL: postgres://codemode:${DATABASE_PASSWORD:?}@database/codemode
    DEV_TOKEN: ${DEV_TOKEN:?}
    PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:8081/mcp}
  volumes:
    - ./team.json:/etc/codemode/team.json:ro
    - state:/var/lib/codemode

services:
  first:
    <<: *replica
    ports: ["127.0.0.1:8081:8080"]
  second:
    <<: *replica
    ports: ["127.0.0.1:8082:8080"]
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: codemode
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=codemode]
      interval: 2s
      retries: 30
    volumes:
      - database:/var/lib/postgresql/data

volumes:
  state:
  database:
