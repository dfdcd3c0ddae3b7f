import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { diffMasker, maskedBefore } from "../../../src/runs/plans/masked-facts.ts";
import { masker } from "../../../src/platform/mask.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { startHost } from "../../support/host.ts";
import { filesystemServer } from "../../support/servers.ts";

const SECRET = "tok-4f9a81c2d7e6";

test("no question quotes a secret from an old value or a diff, and its answer outlives the gateway", async () => {
  const long = `token=${SECRET}\nport=1\n`;
  const [served, mounted] = [tempFolder({ short: `a ${SECRET}`, long }), tempFolder({ own: long })];
  const config = {
    mcpServers: { fs: { ...filesystemServer(served), env: { API_TOKEN: SECRET } } },
    codemode: { mounts: { data: { path: mounted, mode: "rw" } } },
  };
  const code = `short, long = ${JSON.stringify([join(served, "short"), join(served, "long")])}
for path in (short, long): await fs.read_text_file(path=path)
open("/mnt/data/own", "w").write("port=2")
await fs.write_file(path=short, content="b")
await fs.edit_file(path=long, edits=[{"oldText": "port=1", "newText": "port=2"}])`;
  const first = await startHost({ config });
  const { resume } = await first.execute({ code, plan: true });
  process.kill(first.pid, "SIGKILL");

  // The command runs where no config names the secret.
  const { stdout } = await codemode(["approve", resume, "--json"]);
  expect(stdout).not.toContain(SECRET);
  const { message } = JSON.parse(stdout).question;
  for (const part of ['"a ***" -> "b"', "-token=***", " token=***"]) expect(message).toContain(part);

  await codemode(["approve", resume, "--yes"]);
  expect(await (await startHost({ cwd: first.folder })).execute({ resume })).toMatchObject({
    isError: false,
    resume: "",
  });
  expect(readFileSync(join(served, "long"), "utf8")).toBe(`token=${SECRET}\nport=2\n`);
});

test("masking neither makes up a change nor hides one", () => {
  const before = { kept: SECRET, wiped: SECRET, inner: { kept: SECRET, changed: [SECRET] } };
  const args = { kept: SECRET, wiped: "***", inner: { kept: SECRET, changed: [] } };
  expect(maskedBefore(before, args, masker([SECRET]))).toEqual({
    kept: SECRET,
    inner: { kept: SECRET, changed: ["***"] },
  });
});

test("a diff that has only a part of a key of several lines hides that part", () => {
  const key =
    "-----BEGIN PRIVATE KEY-----\r\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\r\nBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\r\n";
  const lines = ["@@ -1,2 +1 @@", "------BEGIN PRIVATE KEY-----", " MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"];
  expect(diffMasker([key])({ title: "", lines }).lines).toEqual(["@@ -1,2 +1 @@", "-***", " ***"]);
});
