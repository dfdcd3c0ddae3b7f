// Windows looks for a program's bare name in the working directory first. A file there may have come with a clone,
// or from a script through a writable mount, so programs are started by their absolute paths.
import { delimiter, isAbsolute, join, win32 } from "node:path";
import { statsOf } from "./disk.ts";

export function windowsProgram(name: string, env: NodeJS.ProcessEnv = process.env): string {
  return win32.join(variableOf(env, "SYSTEMROOT") ?? "C:\\Windows", "System32", `${name}.exe`);
}

/** The first file with that name and one of `endings` in the PATH's absolute folders. */
export function findOnPath(
  name: string,
  endings: string[],
  env: NodeJS.ProcessEnv = process.env,
): string | undefined {
  const folders = (variableOf(env, "PATH") ?? "").replaceAll('"', "").split(delimiter).filter(isAbsolute);
  const paths = folders.flatMap((folder) => endings.map((ending) => join(folder, name + ending)));
  return paths.find((path) => statsOf(path)?.isFile());
}

/** Windows ignores case in the names of variables. */
export function variableOf(env: NodeJS.ProcessEnv, upperName: string): string | undefined {
  return env[upperName] ?? Object.entries(env).find(([name]) => name.toUpperCase() === upperName)?.[1];
}
