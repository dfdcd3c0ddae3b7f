import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeFileAtomic } from "../../platform/atomic-file.ts";
import { causedBy, usageError } from "../../core/errors.ts";
import { errnoOf, messageOf } from "../../platform/errors.ts";
import { SERVERS_FOLDER, type StubFiles } from "./index.ts";

/** The first line of every stub. A file without it is someone else's. */
const STUB_HEADER = "# Written by `codemode stubs`, which will overwrite any edits.\n";

/** Writes stubs into `folder`, and removes those of servers that are gone. The user's own files are never touched. */
export function writeStubs(folder: string, files: StubFiles): void {
  try {
    const foreign = [...files.keys()]
      .map((path) => join(folder, path))
      .find((path) => existsSync(path) && !isOurs(path));
    if (foreign) {
      throw usageError(`${foreign} was not written by codemode. Move it, or pass --out with another folder.`);
    }
    for (const [path, text] of files) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileAtomic(join(folder, path), STUB_HEADER + text, 0o644);
    }
    for (const name of readdirSync(join(folder, SERVERS_FOLDER))) {
      const path = join(folder, SERVERS_FOLDER, name);
      if (name.endsWith(".pyi") && !files.has(`${SERVERS_FOLDER}/${name}`) && isOurs(path)) rmSync(path);
    }
  } catch (error) {
    if (!errnoOf(error)) throw error;
    const problem = `Cannot write stubs to ${folder} (${messageOf(error)}).`;
    throw causedBy(error, "usage", `${problem} Pass --out with another folder.`);
  }
}

/** An editor or git may have added a BOM or changed the line ends. */
function isOurs(path: string): boolean {
  return readFileSync(path, "utf8").trimStart().startsWith(STUB_HEADER.trimEnd());
}
