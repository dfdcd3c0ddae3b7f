import * as json from "./json-edit.ts";
import * as toml from "./toml-edit.ts";

/** The edits that keep this file's comments and layout. Values go in and out as JSON text. */
export function editorFor(path: string): typeof toml {
  return /\.toml$/i.test(path) ? toml : json;
}
