import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { packageRoot } from "../../../src/platform/paths.ts";
import { tempFolder } from "../../support/folders.ts";

const LOADED = ["picomatch/index.js", "codemode/package.json", "codemode/dist/index.js"];
const SCRIPT = `
import errno
for path in ${JSON.stringify([...LOADED, "new.js", "../notes.txt"])}:
    try:
        open("/mnt/project/node_modules/" + path, "w").close()
        print("written")
    except OSError as error:
        print(errno.errorcode[error.errno])
`;

test("a script cannot change the code that a gateway in the project's node_modules loads", async () => {
  const project = tempFolder({ "script.py": SCRIPT });
  const modules = join(project, "node_modules");
  for (const name of ["dist", "schemas", "package.json"]) {
    cpSync(join(packageRoot, name), join(modules, "codemode", name), { recursive: true });
  }
  for (const name of readdirSync(join(packageRoot, "node_modules"))) {
    const installed = join(packageRoot, "node_modules", name);
    if (name === "picomatch") cpSync(installed, join(modules, name), { recursive: true, dereference: true });
    else symlinkSync(installed, join(modules, name));
  }
  const contents = () => LOADED.map((name) => readFileSync(join(modules, name), "utf8"));
  const before = contents();

  const args = [join(modules, "codemode/dist/cli/main.js"), "run", "--mount", "project=.:rw", "script.py"];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: project });
  expect(stdout.trim().split("\n")).toEqual(["EACCES", "EACCES", "EACCES", "EACCES", "written"]);
  expect([contents(), existsSync(join(modules, "new.js"))]).toEqual([before, false]);
});
