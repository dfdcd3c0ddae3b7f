import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { applyPatch } from "diff";
import { expect, test } from "vitest";
import { pendingChanges } from "../../../src/services/files/overlay/changes.ts";
import { unifiedDiff } from "../../../src/services/files/overlay/diff.ts";
import { Layers } from "../../../src/services/files/overlay/layers.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { mounted, openWorkspace } from "./support.ts";

function project(files: Record<string, string>, caller?: string) {
  const root = tempFolder(files);
  const cwd = tempFolder({ "mcp.json": { codemode: { mounts: { m: { path: root, mode: "overlay" } } } } });
  return {
    root,
    fs: openWorkspace(mounted(root, "overlay"), { caller }),
    changes: (...args: string[]) => codemode(["changes", ...args], { cwd }),
  };
}

test("shows the summary and a diff, in which a script's text stays text", async () => {
  const { root, fs, changes } = project({ "a.txt": "one\r\ntwo\r\n", old: "gone" });
  fs.write("/mnt/m/a.txt", "one\r\n\u001B[2Jtwo\r\n");
  fs.remove("/mnt/m/old");
  fs.write("/mnt/m/new\nname", "\0");
  fs.mkdir("/mnt/m/empty");
  fs.send("changes.submit", { summary: "Tidied.\n--- a/fake", changedFiles: ["a.txt"] });
  const { code, stdout } = await changes();
  expect(code).toBe(0);
  expect(stdout.replaceAll(/mode \d+/g, "mode").split("\n")).toEqual([
    `# 4 changes to ${root}`,
    "# Summary: Tidied.",
    "# --- a/fake",
    "# Files that the script named: a.txt",
    "# Folder created: empty",
    "diff --git a/a.txt b/a.txt",
    "--- a/a.txt",
    "+++ b/a.txt",
    "@@ -1,2 +1,2 @@",
    " one\r",
    "-two\r",
    "+\\u001b[2Jtwo\r",
    'diff --git "a/new\\nname" "b/new\\nname"',
    "new file mode",
    'Binary files /dev/null and "b/new\\nname" differ',
    "diff --git a/old b/old",
    "deleted file mode",
    "--- a/old",
    "+++ /dev/null",
    "@@ -1,1 +0,0 @@",
    "-gone",
    "\\ No newline at end of file",
    "",
  ]);
});

test("--accept applies what it can and fails for a conflict, which --discard drops", async () => {
  const { root, fs, changes } = project({ fine: "old", both: "old" });
  for (const name of ["fine", "both"]) fs.write(`/mnt/m/${name}`);
  writeFileSync(join(root, "both"), "host");

  const accepted = await changes("--accept");
  expect(accepted.code).toBe(1);
  expect(accepted.stderr).toContain(`Refused ${join(root, "both")}: it has changed`);
  expect(["fine", "both"].map((name) => readFileSync(join(root, name), "utf8"))).toEqual(["new", "host"]);

  const discarded = await changes("--discard", "--json");
  expect(JSON.parse(discarded.stdout).overlays).toMatchObject([{ done: [{ path: "both" }], refused: [] }]);
  expect([discarded.code, fs.read("/mnt/m/both")]).toEqual([0, "host"]);
});

test("a caller's changes need --caller, and a folder needs no config", async () => {
  const { root, fs, changes } = project({}, "ci/1");
  fs.write("/mnt/m/a");
  expect((await changes("--accept")).stderr).toContain(`${root} (--caller "ci/1")`);
  expect(readdirSync(root)).toEqual([]);
  const { stdout } = await codemode(["changes", root, "--caller", "ci/1", "--json"]);
  expect(JSON.parse(stdout).overlays).toMatchObject([
    { folder: root, summary: null, changes: [{ path: "a", kind: "created", conflict: false }] },
  ]);
});

test("the diff of two long files with nothing in common still applies", () => {
  const text = (mark: string) => Array.from({ length: 1100 }, (_, n) => `${mark}${n}`).join("\n");
  const { root, fs } = project({ a: text("x") });
  fs.write("/mnt/m/a", `${text("y")}\n`);
  const [diff] = pendingChanges(new Layers(root, undefined)).map(unifiedDiff);
  expect(applyPatch(text("x"), diff!)).toBe(`${text("y")}\n`);
});

test("ends a name that has a space with a tab, as `patch` needs", async () => {
  const { fs, changes } = project({ "a b.txt": "one\n" });
  fs.write("/mnt/m/a b.txt", "two\n");
  expect((await changes()).stdout).toContain("--- a/a b.txt\t\n+++ b/a b.txt\t\n");
});
