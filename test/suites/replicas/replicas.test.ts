import { readFileSync, writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { afterAll, beforeAll, expect, test } from "vitest";
import { eventually, join, type Member, startTeam, tokensOf } from "../../doors/http/team.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer } from "../../support/servers.ts";
import { freePort, sendJson, serve } from "../../sources/mcp/web.ts";
import { startNginx } from "./nginx.ts";

type Replica = Awaited<ReturnType<typeof startTeam>>;

/** nginx's hash depends on the ports, so the callers for each replica are picked from many. */
const NAMES = Array.from({ length: 32 }, (_, index) => `caller${index}`);
const NEW_SESSION = 'Session "default" is new and has no earlier variables';

const keys = await generateKeyPair("ES256");
const shared = tempFolder({ rows: "", "signals/none": "" });
let url: string;
let config: object;
let nginx: Awaited<ReturnType<typeof startNginx>>;
let first: Replica, second: Replica;
/** Two callers of each replica, one of each era. */
let ofFirst: Member[], ofSecond: Member[];

const startReplica = (label: string, address?: string) => startTeam(config, { REPLICA: label }, address);
const texts = (members: Member[], code: string) =>
  Promise.all(members.map(async ({ execute }) => (await execute(code)).text));
const rows = () => readFileSync(joinPath(shared, "rows"), "utf8").split("\n").filter(Boolean);
const callersOf = ({ logs }: Replica) => [...new Set<string>(logs.flatMap(({ caller }) => caller ?? []))];

beforeAll(async () => {
  const jwks = { keys: [await exportJWK(keys.publicKey)] };
  const provider = await serve((_, response) => sendJson(response, 200, jwks));
  const port = await freePort();
  url = `https://127.0.0.1:${port}/mcp`;
  const jwt = { issuer: "https://id.example.com", audience: url, jwksUrl: provider.origin };
  config = {
    mcpServers: { mock: { ...mockServer(), env: { MOCK_ROWS: joinPath(shared, "rows") } } },
    codemode: {
      store: "memory",
      outputDir: joinPath(shared, "out"),
      mounts: { signals: joinPath(shared, "signals") },
      globals: { replica: "${REPLICA}" },
      http: { tokens: tokensOf(...NAMES), jwt, publicUrl: url },
    },
  };
  first = await startReplica("first");
  second = await startReplica("second");
  nginx = await startNginx(port, [first.url, second.url]);

  for (const name of NAMES) await join(url, name, { fetch: nginx.fetch });
  await eventually(() => expect([...callersOf(first), ...callersOf(second)]).toHaveLength(NAMES.length));
  const twoOf = (replica: Replica) =>
    Promise.all(
      (["legacy", "modern"] as const).map((era, index) =>
        join(url, callersOf(replica)[index], { era, fetch: nginx.fetch }),
      ),
    );
  [ofFirst, ofSecond] = [await twoOf(first), await twoOf(second)];
});
afterAll(() => nginx?.stop());

test("each caller stays on one replica", async () => {
  const everyone = [...ofFirst, ...ofSecond];
  await texts(everyone, "open('kept.txt', 'w').write('kept')\ncount = 0");
  for (let count = 1; count <= 10; count++) {
    expect(await texts(everyone, "count += 1\nf'{replica} {count}'")).toEqual(
      ["first", "first", "second", "second"].map((replica) => `${replica} ${count}`),
    );
  }
});

test.each([{}, { "x-codemode-route": "ada" }])(
  "a caller stays when their JWT is renewed, with %j",
  async (headers) => {
    const sub = `ada${JSON.stringify(headers)}`;
    for (let renewal = 0; renewal < 12; renewal++) {
      const token = await new SignJWT({ sub, aud: url, iss: "https://id.example.com", jti: `${renewal}` })
        .setProtectedHeader({ alg: "ES256" })
        .setExpirationTime("10m")
        .sign(keys.privateKey);
      const { execute } = await join(url, undefined, {
        token,
        headers: headers as Record<string, string>,
        fetch: nginx.fetch,
      });
      const { text } = await execute(renewal === 0 ? "count = 0" : "count += 1\ncount");
      expect(text.split("\n")[0]).toBe(`${renewal}`);
    }
  },
);

test("the metadata passes through, and the metrics do not", async () => {
  const metadata: any = await (
    await nginx.fetch(new URL("/.well-known/oauth-protected-resource/mcp", url))
  ).json();
  expect(metadata.resource).toBe(url);
  expect((await nginx.fetch(new URL("/metrics", url))).status).toBe(404);
});

test("killing a replica loses only its callers' variables, and their next reply says so", async () => {
  const interrupted = ofFirst[1]!.execute("import time\nawait mock.append(row=1)\ntime.sleep(30)");
  const failure = expect(interrupted).rejects.toThrow("502");
  await eventually(() => expect(rows()).toHaveLength(1));
  await first.stop("SIGKILL");
  await failure;

  expect(await texts(ofSecond, "count")).toEqual(["10", "10"]);
  for (const text of await texts(ofFirst, "count")) {
    expect(text).toContain("NameError");
    expect(text).toContain(NEW_SESSION);
  }
  expect(await texts(ofFirst, "f'{replica} {open(\"kept.txt\").read()}'")).toEqual([
    "second kept",
    "second kept",
  ]);
  expect(rows(), "the interrupted script must not run again").toEqual(["1"]);
});

test("its callers return when it is back, and are told again", async () => {
  first = await startReplica("first", new URL(first.url).port);
  for (const { execute } of ofFirst) {
    let text = "";
    await eventually(async () => expect((text = (await execute("replica")).text)).toMatch(/^first/));
    expect(text).toContain(NEW_SESSION);
  }
  expect(await texts(ofSecond, "count")).toEqual(["10", "10"]);
});

test("while a replica drains, its run ends there and its other callers are served by the next", async () => {
  const [staying, moving] = ofSecond as [Member, Member];
  const script =
    "import os, time\nawait mock.append(row=2)\nwhile not os.path.exists('/mnt/signals/go'): time.sleep(0.05)\nreplica";
  const going = staying.execute(script);
  await eventually(() => expect(rows()).toHaveLength(2));
  const exit = second.stop("SIGTERM");
  await eventually(() => expect(second.logs.map(({ message }) => message)).toContain("draining"));

  expect((await moving.execute("replica")).text).toMatch(new RegExp(`^first[^]*${NEW_SESSION}`));
  writeFileSync(joinPath(shared, "signals/go"), "");
  expect([(await going).text, await exit]).toEqual(["second", 0]);
});
