// Saved variables name our Python by module, so whatever a script can hold must stay where it is.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { startSandbox } from "../../support/sandbox.ts";

// The last release saved these: results, hits, calls, pages, errors, a response, and imports of our functions.
const body = readFileSync(new URL("../../fixtures/released/variables/session.bin", import.meta.url));
const { run } = await startSandbox({
  "run.variables": () => ({ body }),
  "catalog.check": () => ({ result: { errors: [], warnings: [] } }),
});
const restored = await run("", { restore: {}, bindings: [{ server: "crm", global: "crm" }] });

test("every variable that the last release saved comes back", () => {
  expect(restored).toEqual({ notes: [], stdout: "", stderr: "" });
});

test.each([
  ["doubled(row.id)", 2],
  ["await response.text()", "hello"],
  ["repr(pages)", "<pages of crm.find: loop over them, or await them for a list>"],
  ["show is codemode.show", true],
])("%s works on them", async (code, expected) => {
  expect((await run(code)).value?.data).toBe(expected);
});
