import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { packageRoot } from "../../../src/platform/paths.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";

it("fixes the TODOs of examples/todos in an overlay, and in the folder only once they are accepted", async () => {
  const cwd = tempFolder();
  cpSync(join(packageRoot, "examples/todos"), cwd, { recursive: true });
  const cli = (...args: string[]) => codemode([...args, "--config", "codemode.json"], { cwd });
  const project = () =>
    Object.fromEntries(
      readdirSync(join(cwd, "project")).map((name) => [
        name,
        readFileSync(join(cwd, "project", name), "utf8"),
      ]),
    );
  const before = project();

  const run = await cli("run", "fix.py");
  expect(run.code, run.stderr).toBe(0);
  expect(JSON.parse(run.stdout)).toEqual({
    "/mnt/project/invoice.py": {
      fixed: ["rename calc to total_cents"],
      left: ["decide how to show other currencies"],
    },
    "/mnt/project/stock.txt": { fixed: ["sort these lines"], left: [] },
  });
  const { stdout, stderr } = await cli("changes");
  expect(stdout + stderr).toContain("Fixed 2 of 3 TODOs.");
  expect(stdout).toContain("+def total_cents(");
  expect(project()).toEqual(before);

  expect((await cli("changes", "--accept")).code).toBe(0);
  expect(project()).toEqual({
    "invoice.py": before["invoice.py"]!.replace(/^# TODO.*\n/, "").replaceAll("calc(", "total_cents("),
    "stock.txt": "eggs\nflour\nsugar\n",
  });
});
