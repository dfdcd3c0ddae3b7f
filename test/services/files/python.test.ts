// Ordinary Python on the gateway's folders, through a real sandbox.
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { startSandbox, type TestSandbox } from "../../support/sandbox.ts";
import { openWorkspace } from "./support.ts";

const outputDir = tempFolder();
const data = tempFolder({ "a.txt": "read only", "lib/greeting.py": "WORD = 'hello'" });
const repo = tempFolder({ "src/main.py": "print(1)\n" });
const { view, workspace } = openWorkspace({
  outputDir,
  maxDiskWrite: 32,
  mounts: [
    { name: "data", path: data, mode: "ro" },
    { name: "repo", path: repo, mode: "overlay" },
  ],
});
const cases = readFileSync(new URL("ordinary.py", import.meta.url), "utf8");

let sandbox: TestSandbox;
const firstRunRequests: string[] = [];

async function valueOf(code: string) {
  view.takeChanges();
  const end = await sandbox.run(code, { service: view.service });
  expect(end.error?.text).toBeUndefined();
  return end.value?.data;
}

beforeAll(async () => {
  sandbox = await startSandbox({}, { folders: workspace.folders });
  const counting = Object.keys(view.service).map((method) => [
    method,
    () => void firstRunRequests.push(method),
  ]);
  await sandbox.run("1", { service: Object.fromEntries(counting) });
  await valueOf(cases);
});

test("what a script wrote to files that it left open is saved when it ends", async () => {
  const code = `import csv, zipfile
rows = csv.writer(open("/workspace/left.csv", "w"))
rows.writerow(["a", 1])
archive = zipfile.ZipFile("/workspace/left.zip", "w")
1 / 0`;
  const { notes } = await sandbox.run(code, { service: view.service });
  expect(readFileSync(join(outputDir, "left.csv"), "utf8")).toBe("a,1\r\n");
  expect(notes).toEqual([expect.stringContaining("left.zip is still open")]);
  await valueOf(
    "import os\narchive.close()\ndel rows\nfor kind in ('csv', 'zip'): os.remove(f'/workspace/left.{kind}')",
  );
});

test("mounting asks the gateway nothing, and the workspace is the working directory", async () => {
  expect(firstRunRequests).toEqual([]);
  expect(await valueOf("os.getcwd(), sorted(os.listdir('/mnt'))")).toEqual([
    "/workspace",
    ["data", "files", "repo"],
  ]);
});

describe.each(["/workspace", "/mnt/repo"])("in %s", (folder) => {
  test.each([...cases.matchAll(/^def (check_\w+)/gm)].map(([, name]) => name))("%s", async (name) => {
    expect(await valueOf(`run_in(${JSON.stringify(folder)}, ${name})`)).toBe("passed");
  });
});

test("an overlay's real folder is untouched by all of that", () => {
  expect(readdirSync(repo, { recursive: true })).toEqual(["src", join("src", "main.py")]);
});

test("a module is imported from a mount", async () => {
  expect(await valueOf("sys.path.append('/mnt/data/lib')\nimport greeting\ngreeting.WORD")).toBe("hello");
});

test("the host's edits are seen, also through a file that stayed open", async () => {
  const at = (name: string) => join(outputDir, name);
  mkdirSync(at("was-folder"));
  for (const name of ["edited", "gone", "was-folder/a"]) writeFileSync(at(name), "one");
  await valueOf(
    "kept = open('edited', 'rb', 0)\nkept.read(), open('gone').read(), open('was-folder/a').read()",
  );
  writeFileSync(at("edited"), "two!");
  renameSync(at("gone"), at("came"));
  rmSync(at("was-folder"), { recursive: true });
  writeFileSync(at("was-folder"), "file");
  const code = `kept.seek(0)
[kept.read().decode(), os.path.exists('gone'), open('came').read(), open('was-folder').read(), open('gone', 'x').write('x')]`;
  expect(await valueOf(code)).toEqual(["two!", false, "one", "file", 1]);
});

test("links work inside a mount, and can be neither made nor followed out", async () => {
  symlinkSync("lib", join(data, "near"));
  symlinkSync(repo, join(data, "far"));
  const code = `[os.listdir('/mnt/data/near'), os.path.realpath('/mnt/data/near/greeting.py'), os.path.islink('/mnt/data/far'),
    errno_of(os.listdir, '/mnt/data/far'), errno_of(os.symlink, '/etc', 'link')]`;
  expect(await valueOf(code)).toEqual([
    ["greeting.py"],
    "/mnt/data/lib/greeting.py",
    true,
    "EACCES",
    "EPERM",
  ]);
});

test("refusals are ordinary OS errors, and leak no descriptor", async () => {
  const code = `before = open('/mnt/data/a.txt').fileno()
[errno_of(open, '/mnt/data/a.txt', 'w'), errno_of(open, '.mcp.json', 'w'), errno_of(open, 'x' * 5000),
    open('/mnt/data/a.txt').fileno() - before]`;
  expect(await valueOf(code)).toEqual(["EROFS", "EACCES", "ENAMETOOLONG", 0]);
});

test.each([10_000, 3_000_000])("endless writes of %i bytes end at maxDiskWrite", async (size) => {
  expect(await valueOf(`errno_of(write_for_ever, ${size})`)).toBe("EDQUOT");
  expect(view.refusal?.details.setting).toBe("maxDiskWrite");
  expect(view.takeChanges()[0]?.bytes).toBeLessThanOrEqual(32 * 1024 * 1024);
});
