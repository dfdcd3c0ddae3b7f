import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { mailbox } from "../../src/ledger/mailbox.ts";
import { packageRoot, userFolders } from "../../src/platform/paths.ts";
import { testStore } from "./contract.ts";

describe("the contract", () => testStore("memory"));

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

  const questions = mailbox.waiting();
  expect(questions).toMatchObject([{ run: released.run, question: { approval: { tool: "mock.append" } } }]);
  await mailbox.answer(questions[0]!, { answer: { action: "accept" } });
  expect(readFileSync(join(folder, `${released.token}.answer`), "utf8")).toBe(
    '{"version":1,"answer":{"action":"accept"}}',
  );
});
