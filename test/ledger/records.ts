import { randomUUID } from "node:crypto";
import { afterAll } from "vitest";
import type { CallRecord } from "../../src/core/calls.ts";
import type { QuestionRecord } from "../../src/core/questions.ts";
import type { RunRecord } from "../../src/core/records.ts";
import { DEFAULT_SETTINGS, type Settings } from "../../src/core/settings.ts";
import { RunStore } from "../../src/ledger/store.ts";

const opened: RunStore[] = [];
afterAll(() => Promise.all(opened.map((store) => store.close())));

/** Without an address, the SQLite file in the state folder. */
export function openSql(address?: string, settings: Partial<Settings> = {}): RunStore {
  opened.push(new RunStore(address, () => ({ ...DEFAULT_SETTINGS, ...settings })));
  return opened.at(-1)!;
}

export function runRecord(fields: Partial<RunRecord> = {}): RunRecord {
  const id = `r${randomUUID().slice(0, 8)}`;
  return {
    id,
    caller: undefined,
    session: "default",
    job: id,
    attempt: 1,
    startedAt: Date.now(),
    code: "1 / 0",
    timeoutSeconds: 0.5,
    status: "failed",
    account: { printed: "", images: [], files: [], notes: [] },
    wasLeft: false,
    ...fields,
  };
}

export function callRecord(run: RunRecord, id: number, fields: Partial<CallRecord> = {}): CallRecord {
  const tool = { server: "crm", name: "save", effect: "write" } as const;
  return { id, run: run.id, tool, state: "done", arguments: { id }, result: { content: [] }, ...fields };
}

export function questionOf({ id, job, caller }: RunRecord, calls = [1]): QuestionRecord {
  const asks = { kind: "call", calls } as const;
  return { token: randomUUID(), run: id, job, caller, subject: "approval of crm.save", asks, isShown: true };
}

export const retryOf = ({ job, attempt, caller }: RunRecord, fields: Partial<RunRecord> = {}) =>
  runRecord({ job, caller, attempt: attempt + 1, ...fields });
