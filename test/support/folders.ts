import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { afterAll } from "vitest";
import { packageRoot } from "../../src/platform/paths.ts";

const made: string[] = [];
afterAll(() => {
  for (const folder of made) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});

/** A new folder holding `files` (objects are written as JSON), removed when the test file ends. */
export function tempFolder(files: Record<string, string | Uint8Array | object> = {}): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "codemode-test-")));
  made.push(folder);
  for (const [name, content] of Object.entries(files)) {
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), isRaw ? content : JSON.stringify(content, null, 2));
  }
  return folder;
}

/** The folder of third-party catalogs and retrieval sets, where `CODEMODE_DATA` names one. */
export const dataFolder =
  process.env.CODEMODE_DATA && existsSync(resolve(packageRoot, process.env.CODEMODE_DATA))
    ? resolve(packageRoot, process.env.CODEMODE_DATA)
    : undefined;
