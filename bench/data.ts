// Other people's catalogs and retrieval sets, from the folder that CODEMODE_DATA names.
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { JsonObject } from "../src/platform/json.ts";
import type { Tool } from "../src/core/source.ts";

export interface ListedTool {
  name: string;
  title?: string;
  description?: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
}

export function readData<Shape>(...path: string[]): Shape {
  return JSON.parse(readFileSync(join(...path), "utf8"));
}

/** Each server's `tools/list` answer, by the server's name. */
export function readCatalogs(dataFolder: string): Map<string, ListedTool[]> {
  const files = readdirSync(join(dataFolder, "catalogs")).filter((file) => file.endsWith(".json"));
  return new Map(
    files.map((file) => [
      basename(file, ".json"),
      readData<{ tools: ListedTool[] }>(dataFolder, "catalogs", file).tools,
    ]),
  );
}

export function catalogTools(dataFolder: string): Tool[] {
  return [...readCatalogs(dataFolder)].flatMap(([server, tools]) =>
    tools.map((tool) => toTool(server, tool)),
  );
}

export function toTool(server: string, listed: ListedTool): Tool {
  return { ...listed, server, description: listed.description ?? "", effect: "read", parallel: true };
}
