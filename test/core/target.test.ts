import { expect, test } from "vitest";
import { configFrom } from "../../src/config/load.ts";
import { settingsOf, targetOf } from "../../src/core/target.ts";
import { tempFolder } from "../support/folders.ts";

const stdio = (fields: object) => ({
  type: "stdio",
  command: "crm",
  args: [],
  env: {},
  cwd: "/a",
  ...fields,
});
const env = (name: string) => (value: string) => stdio({ env: { [name]: value } });
const args = (text: string) => stdio({ args: text.split(" ") });
const url = (text: string) => ({ type: "http", url: text, headers: {} });
const header = (name: string) => (value: string) => ({
  ...url("https://a.test"),
  headers: { [name]: value },
});
const idOf = (transport: any) => targetOf(settingsOf(transport), transport).id;

test.each([
  [env("CRM_TOKEN"), "old", "new"],
  [env("API_KEY"), "k1", "k2"],
  [env("AWS_SECRET_ACCESS_KEY"), "k1", "k2"],
  [env("DATABASE_URL"), "postgres://app:old@db/crm", "postgres://app:new@db/crm"],
  [args, "--token old", "--token new"],
  [args, "--api-key=old", "--api-key=new"],
  [url, "https://a.test/mcp?api_key=old", "https://a.test/mcp?api_key=new"],
  [header("Authorization"), "Basic b2xk", "Basic bmV3"],
  [header("X-Custom"), "Bearer old", "Bearer new"],
])("a rotated credential leaves the target as it is: %#", (entry, before, after) => {
  expect(idOf(entry(after))).toBe(idOf(entry(before)));
});

test.each([
  [env("TENANT"), "acme-staging-0001", "acme-production-1"],
  [env("PROJECT_KEY"), "STAGE", "PROD"],
  [env("AUTH_HOST"), "staging", "production"],
  [env("GOOGLE_APPLICATION_CREDENTIALS"), "/keys/staging.json", "/keys/production.json"],
  [env("DATABASE_URL"), "postgres://app:pw@staging/crm", "postgres://app:pw@production/crm"],
  [env("SENTRY_SECRET"), "https://a.test/1", "https://a.test/2"],
  [args, "--token x staging", "--token x production"],
  [args, "--no-auth staging", "--no-auth production"],
  [args, "--db=staging", "--db=production"],
  [url, "https://a.test/mcp?project=1", "https://a.test/mcp?project=2"],
  [header("X-Tenant"), "1", "2"],
  [(cwd: string) => stdio({ cwd }), "/a", "/b"],
])("any other change makes it another target: %#", (entry, before, after) => {
  expect(idOf(entry(after))).not.toBe(idOf(entry(before)));
});

test.each([
  [{ store: "postgres://db/codemode", http: { tokens: { ada: "token-of-ada" } } }, 1],
  [{ store: "postgres://db/codemode" }, 2],
  [{ http: { tokens: { ada: "token-of-ada" } } }, 2],
])("only replicas have one target for one entry in two folders: %j", async (codemode, targets) => {
  const ids = new Set<string>();
  for (const folder of [tempFolder(), tempFolder()]) {
    const config = await configFrom(
      { mcpServers: { crm: { command: "crm", cwd: "./crm" } }, codemode },
      folder,
    );
    const { transport } = config.servers[0]!;
    ids.add(targetOf(settingsOf(transport), transport, config).id);
  }
  expect(ids.size).toBe(targets);
});
