import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { FIXED_LIMITS } from "../../../src/core/limits.ts";
import { packageRoot, userFolders } from "../../../src/platform/paths.ts";
import { MemoryRunStore } from "../../../src/state/run-store/memory.ts";
import { callRecord, runRecord, testRunStore } from "./contract.ts";

describe("the contract", () =>
  testRunStore(() => ({ store: new MemoryRunStore(), other: new MemoryRunStore() })));

test("a string of typos does not push out a run that wrote, and a success that was told is forgotten", async () => {
  const store = new MemoryRunStore();
  const [wrote, done] = [runRecord(), runRecord({ status: "done" })];
  const typos = Array.from({ length: FIXED_LIMITS.resumableRuns }, () => runRecord());
  await store.save(wrote, [callRecord(wrote, 1)]);
  for (const run of [...typos, done]) await store.save(run, []);
  const isKept = async ({ id }: { id: string }) => (await store.latestTry(undefined, id)) !== undefined;
  expect(await Promise.all([wrote, typos[0]!, typos[1]!, done].map(isKept))).toEqual([
    true,
    false,
    true,
    false,
  ]);
});

test("a question that the first release stored is listed and answered, and files that lack fields are skipped", async () => {
  const folder = join(userFolders().state, "approvals");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const released = JSON.parse(
    readFileSync(join(packageRoot, "test/fixtures/released/approvals/question.json"), "utf8"),
  );
  writeFileSync(join(folder, `${released.run}.json`), JSON.stringify({ ...released, pid: process.pid }));
  writeFileSync(join(folder, "a.json"), '{"version":1}');
  writeFileSync(join(folder, "b.json"), JSON.stringify({ ...released, pid: process.pid, question: null }));
  writeFileSync(join(folder, "c.json"), "null");

  const store = new MemoryRunStore();
  const questions = await store.questions();
  expect(questions).toMatchObject([{ run: released.run, question: { approval: { tool: "mock.append" } } }]);
  await store.answer(questions[0]!, { action: "accept" });
  expect(readFileSync(join(folder, `${released.token}.answer`), "utf8")).toBe(
    '{"version":1,"answer":{"action":"accept"}}',
  );
});
