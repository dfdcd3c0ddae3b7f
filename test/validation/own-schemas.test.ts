import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { distFile } from "../../src/platform/paths.ts";
import { ownSchema } from "../../src/validation/own-schemas.ts";
import { problemText } from "../../src/validation/problems.ts";

const search = ["sandbox/catalog.json", "#/$defs/search"] as const;

test("a misspelt key gets the near one", () => {
  const problems = ownSchema(...search)({ query: "a", limt: 1 });
  expect(problems.map((problem) => problemText(problem))).toEqual([
    'limt is not a known key; did you mean "limit"?',
  ]);
});

test("a wrong text is not repeated, since it may be a secret", () => {
  const [problem] = ownSchema(...search)({ query: "a", limit: "hunter2" });
  expect(problemText(problem!)).toBe("limit must be an integer or null, not a string");
});

test("the built checkers agree with the source's, without Ajv's compiler", () => {
  const program = `
    const { ownSchema } = await import(${JSON.stringify(pathToFileURL(distFile("validation/own-schemas.js")))});
    const problems = ownSchema(...${JSON.stringify(search)})({ query: 1 });
    const loaded = Object.keys((await import("node:module")).default._cache);
    console.log(JSON.stringify({ problems, compiler: loaded.filter((path) => /ajv.dist.compile/.test(path)) }));`;
  const output = execFileSync(process.execPath, ["--input-type=module", "-e", program], { encoding: "utf8" });
  expect(JSON.parse(output)).toEqual({ problems: ownSchema(...search)({ query: 1 }), compiler: [] });
});
