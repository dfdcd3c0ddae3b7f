import { execFileSync } from "node:child_process";
import { tempFolder } from "../../../support/folders.ts";

const python = process.env.CODEMODE_NATIVE_PYTHON;
if (!python) throw new Error("Run this suite with .ci/packages, which installs a native CPython.");

/** What a native CPython prints. Its `zoneinfo` takes the `tzdata` package, and not the machine's zones. */
export function printedNatively(args: string[], env: Record<string, string> = {}): string {
  return execFileSync(python!, ["-B", ...args], {
    env: { HOME: tempFolder(), LANG: "C.UTF-8", PYTHONTZPATH: "", ...env },
    encoding: "utf8",
    maxBuffer: Infinity,
  });
}
