import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { isPlainValue } from "../../src/config/plain-values.ts";
import { masker } from "../../src/platform/mask.ts";
import { world } from "./world.ts";

/** What is shown of a variable's value, when a server's entry uses it as `use` says. */
async function shown(name: string, value: string, use: object = {}, codemode: object = {}): Promise<string> {
  const server = "url" in use ? use : { command: "mock", env: { SETTING: `\${${name}}` }, ...use };
  const { load } = world({ "~/.config/codemode/config.json": { mcpServers: { server }, codemode } });
  vi.stubEnv(name, value);
  const { secrets, problems } = await load();
  expect(problems).toEqual([]);
  return masker(secrets)(value);
}

describe("a variable's value", () => {
  it.each([
    ["DESK_OWNER", "ann.lee@example.com"],
    ["WHO", "Ann.Lee1985+desk@mail.example.co.uk"],
    ["JIRA_USER", "deploy_bot_2024"],
    ["GCP_PROJECT_ID", "shop-prod-482913"],
    ["GITHUB_REPO", "acme/BuildTools"],
    ["TARGET", "db1.example.com:5432"],
    ["PGHOST", "orders-replica-2"],
    ["WHERE", "eu-central-1"],
    ["REPORT_DIR", "reports/2024-q3"],
    ["SLACK_CHANNEL_ID", "C024BE91L"],
    ["SITE", "https://shop.example.com/v2"],
  ])("is shown for %s=%s", async (name, value) => expect(await shown(name, value)).toBe(value));

  it.each([
    ["DESK_TOKEN", "ann.lee@example.com"],
    ["DB_PW", "me@home.net"],
    ["THING", "P@ssw0rd.net"],
    ["THING", "correct-horse-battery"],
    ["THING", "Summer2024"],
    ["THING", "9f86d081884c7d65@errors.example.com"],
    ["THING", "9f86d081884c7d65.hooks.example.com"],
    ["API_USER", "9f86d081884c7d659a2feaa0"],
    ["API_USER", "admin:hunter22"],
    ["PROJECT_ID", "3f2b8c1e-77aa-4c1d-9e0b-5a6d7c8e9f01"],
    ["WEBHOOK_PATH", "in/quiet-otter-7"],
  ])("is masked for %s=%s", async (name, value) => expect(await shown(name, value)).toBe("***"));

  it.each([
    { env: { API_KEY: "${MY_USER}" } },
    { args: ["--password", "${MY_USER}"] },
    { args: ["postgres://me:${MY_USER}@db/app"] },
    { url: "https://example.com/?token=${MY_USER}" },
    { url: "https://example.com", headers: { Authorization: "Bearer ${MY_USER}" } },
    { url: "https://example.com", headers: { "X-Api-Key": "${MY_USER}" } },
  ])("is masked where it serves as a key: %j", async (use) => {
    expect(await shown("MY_USER", "deploy_bot_2024", { env: {}, ...use })).toBe("***");
  });

  it.each([
    ["api_email", "ann@example.com"],
    ["api_key", "***"],
  ])("under the security scheme %s is %s", async (scheme, text) => {
    const apis = { shop: { openapi: "https://example.com/api.json", security: { [scheme]: "${WHO}" } } };
    expect(await shown("WHO", "ann@example.com", {}, { apis })).toBe(text);
  });

  it("is never plain if it is a random key, whatever its name", () => {
    const bytes = fc.noBias(fc.uint8Array({ minLength: 12, maxLength: 32 }));
    const isMasked = (key: Uint8Array, encoding: BufferEncoding): boolean =>
      !isPlainValue("PROJECT_ID", Buffer.from(key).toString(encoding));
    const encodings = fc.constantFrom<BufferEncoding>("hex", "base64", "base64url");
    fc.assert(fc.property(bytes, encodings, isMasked), { seed: 1, numRuns: 5000 });
  });
});
