// Gemini CLI 0.72 asks before a tool changes a build file, whatever the user has approved, since a later build runs what
// it holds. It goes by the words in the tool's name and by one argument. The gateway asks about the same calls.
import { basename, resolve } from "node:path";
import type { Tool } from "../../core/source.ts";
import { realLocation } from "../../platform/disk.ts";
import type { JsonObject } from "../../platform/json.ts";

const EDITING_WORD = /(^|[^a-z\d])(append|create|edit|patch|replace|save|update|write)($|[^a-z\d])/i;

/** Only the first of these that a call has is looked at. */
const PATH_ARGUMENTS = ["file_path", "path", "filePath", "file"];

const BUILD_FILES = [
  /^(package(-lock)?\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb)$/,
  /^(setup\.(py|cfg)|pyproject\.toml|go\.(mod|sum)|Cargo\.(toml|lock))$/,
  /^(pom\.xml|(build|settings)\.gradle(\.kts)?)$/,
  /^((M|m|GNUm)akefile|CMakeLists\.txt|BUILD|WORKSPACE|\.(bazel|blaze)rc)$/,
  /^(Docker|Container)file($|\.)/,
  /.\.(bzl|bazel|bzlmod|mk|cmake)$/i,
];

export function mayChangeFiles({ server, name }: Tool): boolean {
  return EDITING_WORD.test(`${server}_${name}`);
}

export function changesBuildFile(tool: Tool, args: JsonObject): boolean {
  if (!mayChangeFiles(tool)) return false;
  const written = PATH_ARGUMENTS.map((key) => args[key] ?? null).find((value) => value !== null);
  if (typeof written !== "string") return false;
  const path = written.trim().replaceAll("\0", "").replaceAll("\\", "/");
  // Windows drops dots and spaces at the end of a name. A link counts as the file that it leads to.
  const readings = [path.replace(/(?<![. ])[. ]+$/, ""), realLocation(resolve(path))];
  return readings.some((reading) => BUILD_FILES.some((form) => form.test(basename(reading))));
}
