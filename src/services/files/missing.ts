import { existsSync } from "node:fs";
import type { Settings } from "../../core/settings.ts";

/** Warns of inputs that a script would wrongly see as empty. A missing "rw" mount is made by its first write. */
export function missingInputs({ mounts, files }: Settings): string[] {
  const inputs = [
    ...mounts.filter(({ mode }) => mode !== "rw").map(({ path }) => ({ path, setting: "mounts" })),
    ...files.map((path) => ({ path, setting: "files" })),
  ];
  return inputs
    .filter(({ path }) => !existsSync(path))
    .map(({ path, setting }) => `${path} does not exist. Correct its path in the "${setting}" setting.`);
}
