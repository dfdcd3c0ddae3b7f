import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { CodemodeError } from "../core/errors.ts";

const require = createRequire(import.meta.url);

/** The binary in Deno's package for this platform. Its `deno` command needs an install script that npm may skip. */
export function bundledDeno(): string {
  const { platform, arch } = process;
  const name = `@deno/${platform}-${arch}${platform === "linux" ? "-glibc" : ""}`;
  try {
    const manifest = createRequire(require.resolve("deno/package.json")).resolve(`${name}/package.json`);
    return join(dirname(manifest), platform === "win32" ? "deno.exe" : "deno");
  } catch {
    throw new CodemodeError(
      "sandbox",
      `The sandbox needs Deno, and ${name} is not installed. Install codemode again with its optional ` +
        'dependencies, or point the "denoPath" setting at a Deno 2 binary.',
    );
  }
}
