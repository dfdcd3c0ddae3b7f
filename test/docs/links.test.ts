import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { packageRoot } from "../../src/platform/paths.ts";
import { pages } from "./pages.ts";

const anchorsOf = (text = "") =>
  [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title!
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each([...pages])("%s leads only to files, headings and npm scripts that exist", (page, text) => {
  const broken = [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, file, anchor]) => {
    const target = file ? posix.join(posix.dirname(page), file) : page;
    return (
      !existsSync(join(packageRoot, target)) || (anchor && !anchorsOf(pages.get(target)).includes(anchor))
    );
  });
  const unknown = [...text.matchAll(/npm run ([\w:]+)/g)].filter(([, name]) => !(name! in manifest.scripts));
  expect([...broken, ...unknown].map(([written]) => written)).toEqual([]);
});

test("the README lists every page", () => {
  const readme = pages.get("README.md")!;
  expect([...pages.keys()].filter((page) => page !== "README.md" && !readme.includes(`(${page})`))).toEqual(
    [],
  );
});
