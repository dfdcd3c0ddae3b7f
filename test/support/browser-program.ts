import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { tempFolder } from "./folders.ts";

/** A program for `BROWSER` that notes each link that it is given, and prints it as some browsers do. */
export function browserProgram(status = 0) {
  const script = `#!/bin/sh\necho "$1" >> "$0.links"\necho "$1"\necho "$1" >&2\nexit ${status}\n`;
  const path = join(tempFolder({ browser: script }), "browser");
  chmodSync(path, 0o700);
  const links = (): string[] =>
    existsSync(`${path}.links`) ? readFileSync(`${path}.links`, "utf8").split("\n").slice(0, -1) : [];
  let taken = 0;
  async function nextLink(): Promise<string> {
    const at = taken++;
    return vi.waitUntil(() => links()[at] ?? "", { timeout: 100_000 });
  }
  return { path, links, nextLink };
}
