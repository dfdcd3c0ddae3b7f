import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../src/platform/paths.ts";

const paths = ["README.md", ...readdirSync(join(packageRoot, "docs")).map((name) => `docs/${name}`)];

export const pages = new Map(
  paths
    .filter((path) => path.endsWith(".md"))
    .map((path) => [path, readFileSync(join(packageRoot, path), "utf8")]),
);

/** Every fenced block of the manual. */
export const samples = [...pages].flatMap(([page, text]) =>
  [...text.matchAll(/^```(\w*)\n([^]*?)^```$/gm)].map(({ 1: language, 2: code, index }) => ({
    place: `${page}:${text.slice(0, index).split("\n").length}`,
    language: language!,
    code: code!,
    /** A sample that starts with a file's name in a comment is that file. */
    file: /^(?:#|\/\/) (\w+\.\w+)\n/.exec(code!)?.[1],
  })),
);
