import { expect, test } from "vitest";
import { replyText } from "../../../src/doors/present/reply.ts";
import type { Outcome } from "../../../src/runs/lifecycle/outcome.ts";

function replyAfter(printed: string): string {
  const nothing = { notes: [], unseen: [], files: [], calls: [], inherited: [], images: [], skipped: [] };
  return replyText({ ...nothing, id: "r1", status: "running", printed } as unknown as Outcome, 20_000);
}

test("notes follow the output", () => {
  expect(replyAfter("row\n".repeat(1000))).toMatch(/^row\n[^]*\[Still running.*resume="r1".*\]$/);
});

test.for([
  ["lines", "row\n".repeat(2000)],
  ["bytes", "漢".repeat(18_000)],
])("notes come first where a host may drop the end for its many %s", ([, printed]) => {
  const [notes, body] = replyAfter(printed!).split("\n\n");
  expect(notes).toMatch(/^\[Still running.*resume="r1"/);
  expect(body).toBe(printed!.trimEnd());
});
