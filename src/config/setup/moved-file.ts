import { configError } from "../../core/errors.ts";
import { type JsonObject, listOf, stringifyJson } from "../../platform/json.ts";
import { MOVED_FILE_VERSION, requireMovedFileVersion } from "../content.ts";
import { objectAt, readDocument } from "../document.ts";
import { parseDocument } from "../parse.ts";
import { withProperty } from "./json-edit.ts";

export const MOVED_KEY = "mcpServers";

const POLICY_KEYS = ["codemode", "policy"];
const EMPTY_TEXT = `${JSON.stringify({ version: MOVED_FILE_VERSION, [MOVED_KEY]: {} }, undefined, 2)}\n`;

/** The config file to which `init` moves a host's servers. Each entry stays in its host's dialect. */
export interface MovedFile {
  path: string;
  exists: boolean;
  text: string;
  servers: JsonObject;
}

export async function readMovedFile(path: string): Promise<MovedFile> {
  const document = await readDocument(path);
  if (!document) return { path, exists: false, text: EMPTY_TEXT, servers: {} };
  requireMovedFileVersion(document.content, path);
  return { path, exists: true, text: document.text, servers: objectAt(document.content, [MOVED_KEY]) };
}

export async function withAskBeforeDestructive({ path, text }: MovedFile): Promise<string> {
  const policy = objectAt(await parseDocument(path, text), POLICY_KEYS);
  const ask = listOf(policy.ask);
  if (ask.includes("@destructive")) return text;
  if (ask.length === 0 && "allow" in policy) {
    const problem = `An "ask" would turn the "allow" list of ${path} into exceptions.`;
    throw configError(`${problem} Add "ask" there yourself, if you mean that.`);
  }
  return withProperty(text, [...POLICY_KEYS, "ask"], stringifyJson([...ask, "@destructive"]));
}
