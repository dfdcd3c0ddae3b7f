// Moves a sandbox's variables into a new one, and keeps the old one going to compare with.
import { expect } from "vitest";
import { MB } from "../../../src/core/limits.ts";
import { startSandbox, testPool, type TestSandbox } from "../../support/sandbox.ts";

const pool = testPool();
const service = { "catalog.check": () => ({ result: { errors: [], warnings: [] } }) };

export const newSandbox = (globals = {}) => startSandbox(service, { globals }, pool);

export async function valueOf({ run }: TestSandbox, code: string): Promise<any> {
  const { value, error } = await run(code);
  expect(error?.text, code).toBeUndefined();
  return value?.data;
}

export async function savedBy({ sandbox, run }: TestSandbox): Promise<Uint8Array> {
  const saved = new Promise<Uint8Array>((resolve) => (sandbox.onVariables = ({ bytes }) => resolve(bytes)));
  await run("", { save: { run: "last", maxBytes: 16 * MB } });
  await sandbox.untilSaved();
  return saved;
}

/** `lost` has the reason for each name that the reply gives as lost. */
export async function restoredFrom(body: Uint8Array, globals = {}) {
  const restored = await newSandbox(globals);
  const end = await restored.run("", { restore: {}, service: { "run.variables": () => ({ body }) } });
  expect([end.error, end.stdout]).toEqual([undefined, ""]);
  const list = end.notes.find((note) => note.includes("did not come back"))?.replace(/^.*?: /, "") ?? "";
  const named = [...list.matchAll(/(\w+)(?: \((.*?)\))?(?:, |\.$)/g)];
  return {
    ...restored,
    notes: end.notes,
    lost: Object.fromEntries(named.map(([, name, why]) => [name, why])),
  };
}

/** What each expression gives or raises, as text. */
export function observe(sandbox: TestSandbox, expressions: string[]): Promise<string[]> {
  const tries = expressions.map(
    (each) =>
      `try: __seen.append(repr((${each})))\nexcept Exception as __error: __seen.append(f"raised {__error!r}")`,
  );
  return valueOf(sandbox, `__seen = []\n${tries.join("\n")}\nglobals().pop("__seen")`);
}
