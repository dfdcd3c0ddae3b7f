// The files that may hold a config's credentials: the config file itself, and those that it names.
import { basename, dirname } from "node:path";
import { statsOf } from "../platform/disk.ts";
import { attempt } from "../platform/errors.ts";
import type { Json } from "../platform/json.ts";
import type { Content } from "./content.ts";
import { readTextFile } from "./document.ts";
import type { Findings } from "./findings.ts";
import type { Place } from "./places.ts";
import { secretsIn } from "./secrets.ts";
import { absolutePath } from "./variables.ts";

const REFERENCE = /\{file:([^{}]+)\}|envFile["']?\s*[:=]\s*["']?([^"'\r\n]+)/g;

/** It goes by the text, so that a key's file stays closed while its entry is switched off or the config has a mistake. */
export function noteSecretFiles(place: Place, findings: Findings, content?: Content): void {
  const { path, folder, workspace } = place;
  const text = content?.text ?? attempt(() => readTextFile(path))?.text ?? "";
  // A project's manifest is for scripts to read, unless its settings do hold a key.
  if (basename(path) !== "package.json" || !content || hasSecret("", content.settings))
    findings.secretFile(path);
  for (const [, file, envFile = ""] of text.matchAll(REFERENCE)) {
    const written = (file ?? envFile.trim()).replace(/\$\{workspace(Folder|Root)\}/, () => workspace);
    // A server's paths start from its folder, and those of the settings from the file's.
    for (const named of [folder, dirname(path)].map((start) => absolutePath(written, start)))
      if (statsOf(named)?.isFile()) findings.secretFile(named);
  }
}

function hasSecret(name: string, value: Json): boolean {
  if (typeof value === "string") return !value.includes("${") && secretsIn(name, value).length > 0;
  if (typeof value !== "object" || value === null) return false;
  const isOfSecrets = /^(tokens|security|secretKeys)$/.test(name);
  return Object.entries(value).some(([key, item]) => hasSecret(isOfSecrets ? "secret" : key, item));
}
