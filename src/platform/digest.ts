import { createHash } from "node:crypto";

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** Stands for any name in the name of a file, on any file system. */
export function nameDigest(name: string): string {
  return sha256(JSON.stringify(name)).slice(0, 32);
}
