import { CodemodeError } from "../../../core/errors.ts";
import { fixedSource, type OwnTool } from "../../fixed-source.ts";
import type { Json, JsonObject } from "../../../platform/json.ts";
import type { CallContext, Tool, ToolSource } from "../../../core/source.ts";
import { textOf } from "./encodings.ts";
import { asStored, exists, listFolder } from "./tree.ts";

/** A tool's schema requires each of these that the tool uses, except `encoding`, and `path` where it has a default. */
type Arguments = Record<"path" | "content" | "pattern", string> & { encoding?: string };

interface BuiltIn extends Pick<Tool, "name" | "description" | "effect"> {
  parameters: Record<string, JsonObject>;
  returns: JsonObject;
  run: (args: Arguments, context: CallContext) => Json | Promise<Json>;
}

const TEXT = { type: "string" };
const PATH = { type: "string", maxLength: 4096, description: "Relative to /workspace, or under /mnt." };
const FOLDER = { ...PATH, default: "." };
const ENCODING = {
  type: "string",
  maxLength: 40,
  description: 'For text that is not Unicode, such as "shift_jis".',
};
const PATTERN = { type: "string", minLength: 1, maxLength: 4096 };

const BUILT_INS: BuiltIn[] = [
  {
    name: "read_file",
    description: "Read a text file.",
    effect: "read",
    parameters: { path: PATH, encoding: ENCODING },
    returns: TEXT,
    run: ({ path, encoding }, { workspace }) => textOf(path, workspace.files.readFile(path), encoding),
  },
  {
    name: "write_file",
    description: "Write a text file, in place of any that is there. Missing folders are made.",
    effect: "write",
    parameters: { path: PATH, content: { type: "string" } },
    returns: record({ path: TEXT, bytes: { type: "integer" } }),
    run({ path, content }, { workspace }) {
      const bytes = Buffer.from(content);
      workspace.files.writeFile(path, bytes);
      return { path, bytes: bytes.length };
    },
  },
  {
    name: "list_dir",
    description: 'List the names in a directory. A folder\'s name ends in "/".',
    effect: "read",
    parameters: { path: FOLDER },
    returns: { type: "array", items: TEXT },
    run: ({ path }, { workspace }) =>
      listFolder(workspace, path).map(([name, kind]) => (kind === "folder" ? `${name}/` : name)),
  },
  {
    name: "file_exists",
    description: "Check whether a file or folder exists.",
    effect: "read",
    parameters: { path: PATH },
    returns: { type: "boolean" },
    run: ({ path }, { workspace }) => exists(workspace, path),
  },
  {
    name: "search_files",
    description: "Find files by name, with a glob. Gives their paths.",
    effect: "read",
    parameters: {
      pattern: {
        ...PATTERN,
        description: 'A glob such as "src/**/*.py". With no "/" it matches at any depth.',
      },
      path: FOLDER,
    },
    returns: { type: "array", items: TEXT },
    run: async (args, context) => (await import("./search.ts")).searchFiles(args, context),
  },
  {
    name: "search_content",
    description: "Search the text of files with a regular expression, like grep. Gives each matching line.",
    effect: "read",
    parameters: {
      pattern: { ...PATTERN, description: 'A regular expression. Start it with "(?i)" to ignore case.' },
      path: FOLDER,
      encoding: ENCODING,
    },
    returns: { type: "array", items: record({ file: TEXT, line: { type: "integer" }, text: TEXT }) },
    run: async (args, context) => (await import("./search.ts")).searchContent(args, context),
  },
];

/** The built-in file tools. They work on the files of the run that calls them, behind the same guards. */
export function workspaceTools(name: string): ToolSource {
  return { ...fixedSource(name, "object", BUILT_INS.map(toolOf)), role: "files" };
}

function toolOf({ parameters, returns, run, ...tool }: BuiltIn): OwnTool {
  return {
    ...tool,
    inputSchema: { ...record(parameters), additionalProperties: false },
    outputSchema: returns,
    // Reads and writes are synchronous, so calls keep their order without a queue.
    parallel: true,
    usesFiles: true,
    ...(tool.effect !== "read" && { outputArgument: "path" }),
    async call(_tool, args, context) {
      try {
        const path = asStored(context.workspace, (args as Partial<Arguments>).path ?? ".");
        return { content: [], structuredContent: await run({ ...args, path } as Arguments, context) };
      } catch (error) {
        if (!(error instanceof CodemodeError) || error.code !== "os") throw error;
        return { content: [{ type: "text", text: error.message }], isError: true };
      }
    },
  };
}

function record(properties: Record<string, JsonObject>): JsonObject {
  const required = Object.keys(properties).filter(
    (key) => properties[key] !== ENCODING && properties[key]?.default === undefined,
  );
  return { type: "object", properties, required };
}
