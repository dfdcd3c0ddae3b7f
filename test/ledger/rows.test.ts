import { expect, test } from "vitest";
import { callOf, callRow, shownCallOf } from "../../src/ledger/sql/rows.ts";
import { stringifyJson } from "../../src/platform/json.ts";
import { callRecord, runRecord } from "./records.ts";

test("a long decimal that an earlier release stored among a call's arguments is read as that number", () => {
  const stored = '{"n":"\uF8FFdecimal:0.10000000000000000001"}';
  const row = { ...callRow("job", callRecord(runRecord(), 1), false), arguments: stored };
  const shown = shownCallOf({ ...row, shown: `{"arguments":${stored}}` });
  for (const call of [callOf(row), shown])
    expect(stringifyJson(call.arguments)).toBe('{"n":0.10000000000000000001}');
});
