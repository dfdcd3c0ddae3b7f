import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../../src/platform/paths.ts";
import { tempFolder } from "../../support/folders.ts";

/** Installed by .ci/conformance. Only the suite runs on its Node 22: codemode stays on the tests' own Node. */
const installed = join(packageRoot, ".cache/conformance/node_modules");

/** The suite's latest release, and the prerelease that knows protocol 2026-07-28. */
export type Release = "stable" | "next";

export interface Check {
  id: string;
  status: "SUCCESS" | "FAILURE" | "WARNING" | "SKIPPED" | "INFO";
}

/** Runs the official conformance suite's command line. */
export function conformance(release: Release, args: string[]): Promise<{ passed: boolean; output: string }> {
  const program = join(installed, `conformance-${release}/dist/index.js`);
  return new Promise((resolve) => {
    execFile(
      join(installed, "node22/bin/node"),
      ["--import", new URL("loopback.mjs", import.meta.url).href, program, ...args],
      { maxBuffer: 2 ** 26 },
      (error, stdout, stderr) =>
        resolve({ passed: !error, output: stdout + stderr || (error?.message ?? "") }),
    );
  });
}

/** Runs one scenario, and gives its checks too. */
export async function runScenario(release: Release, args: string[]) {
  const folder = tempFolder();
  const outcome = await conformance(release, [...args, "--output-dir", folder]);
  const checks: Check[] = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith("checks.json"))
    .flatMap((name) => JSON.parse(readFileSync(join(folder, name), "utf8")));
  return { ...outcome, checks };
}
