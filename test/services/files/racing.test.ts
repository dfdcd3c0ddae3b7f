// Another process makes a file between the gateway's look at its name and the opening.
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";

vi.mock("node:fs", async (original) => {
  const real = await original<typeof fs>();
  const openSync: typeof fs.openSync = (path, flags, mode) => {
    if (String(path).endsWith(".raced") && !real.existsSync(path)) real.writeFileSync(path, "theirs ");
    return real.openSync(path, flags, mode);
  };
  return { ...real, openSync };
});

const outputDir = tempFolder();
const gateway = startGateway({}, { outputDir });

test.each([
  ["a", "theirs ours", undefined],
  ["w", "ours", undefined],
  ["x", "theirs ", "FileExistsError"],
])("mode %s leaves %j", async (mode, content, failure) => {
  const { error } = await gateway.execute(`with open("${mode}.raced", "${mode}") as f: f.write("ours")`);
  expect(error?.type).toBe(failure);
  expect(fs.readFileSync(join(outputDir, `${mode}.raced`), "utf8")).toBe(content);
});
