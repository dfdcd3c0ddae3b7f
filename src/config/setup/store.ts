import { CodemodeError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { requireStoreVersion, STORE_VERSION } from "../content.ts";
import { objectAt, readDocument, stringsAt } from "../document.ts";
import { parseDocument } from "../parse.ts";
import { withProperty } from "./json-edit.ts";

export const STORE_KEY = "mcpServers";

const POLICY_KEYS = ["codemode", "policy"];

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
  const policy = objectAt(await parseDocument(path, text), POLICY_KEYS);
  const ask = stringsAt(policy, ["ask"]);
  if (ask.includes("@destructive")) return text;
  if (ask.length === 0 && "allow" in policy) {
    const advice = 'Add "ask" there yourself, if you mean that.';
    throw new CodemodeError(
      "config",
      `An "ask" would turn the "allow" list of ${path} into exceptions. ${advice}`,
    );
  }
  return withProperty(text, [...POLICY_KEYS, "ask"], JSON.stringify([...ask, "@destructive"]));
}
