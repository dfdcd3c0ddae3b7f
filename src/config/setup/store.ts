import type { JsonObject } from "../../core/json.ts";
import { requireStoreVersion, STORE_VERSION } from "../content.ts";
import { objectAt, readDocument, stringsAt } from "../document.ts";
import { parseDocument } from "../parse.ts";
import { withProperty } from "./json-edit.ts";

export const STORE_KEY = "mcpServers";

const ASK_KEYS = ["codemode", "policy", "ask"];

/** A file of servers that `init` moved, each entry still in its host's words. */
export interface Store {
  path: string;
  exists: boolean;
  text: string;
  servers: JsonObject;
}

export async function readStore(path: string): Promise<Store> {
  const document = await readDocument(path);
  if (document) requireStoreVersion(document.content, path);
  const text =
    document?.text ?? `${JSON.stringify({ version: STORE_VERSION, [STORE_KEY]: {} }, undefined, 2)}\n`;
  return { path, exists: document !== undefined, text, servers: objectAt(document?.content, [STORE_KEY]) };
}

export async function withAskBeforeDestructive({
  path,
  text,
}: Pick<Store, "path" | "text">): Promise<string> {
  const ask = stringsAt(await parseDocument(path, text), ASK_KEYS);
  return ask.includes("@destructive")
    ? text
    : withProperty(text, ASK_KEYS, JSON.stringify([...ask, "@destructive"]));
}
