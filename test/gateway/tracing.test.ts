import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { recordingServer } from "../sources/api/stage.ts";
import { tempFolder } from "../support/folders.ts";
import { startHost } from "../support/host.ts";
import { mockServer } from "../support/servers.ts";
import { expectOneTrace } from "./tracing.ts";

test("one trace leads from the host through the run to each upstream", async () => {
  const { origin, seen } = await recordingServer();
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: origin, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" };
  await expectOneTrace(env, () => seen.map(({ body }) => JSON.parse(body.toString())));
  expect(seen[0]!.url).toBe("/v1/traces");
});

test("`serve` on stdio loads nothing of tracing, the console or accounts", async () => {
  const folder = tempFolder({
    "register.mjs": 'import { register } from "node:module"; register("./hooks.mjs", import.meta.url);',
    "hooks.mjs": `import { appendFileSync } from "node:fs";
      export function load(url, context, next) {
        appendFileSync(new URL("loaded", import.meta.url), url + "\\n");
        return next(url, context);
      }`,
  });
  const env = { NODE_OPTIONS: `--import ${pathToFileURL(join(folder, "register.mjs")).href}` };
  const host = await startHost({ config: { mcpServers: { mock: mockServer() } }, env });
  expect((await host.execute('(await mock.add(a=1, b=2))["sum"]')).text).toBe("3");
  const files = readFileSync(join(folder, "loaded"), "utf8")
    .split("\n")
    .filter((url) => url.includes("/dist/"));
  const loaded = files.map((url) => readFileSync(new URL(url), "utf8")).join();
  const marks = ["Parked: it needs", "OTEL_RESOURCE_ATTRIBUTES", "content-security-policy", "aes-256-gcm"];
  expect(marks.filter((mark) => loaded.includes(mark))).toEqual(["Parked: it needs"]);
});
