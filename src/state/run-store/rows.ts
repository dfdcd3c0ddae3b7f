// Records as rows, and back.
import type { Selectable } from "kysely";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { isObject, jsonIn, stringifyJson } from "../../platform/json.ts";
import { type CallRecord, isWrite, type RunError, type RunRecord } from "../../core/records.ts";
import type { Tables } from "./database.ts";

export type RunRow = Selectable<Tables["codemode_runs"]>;
export type CallRow = Tables["codemode_calls"];

const LOST_GATEWAY = "The gateway ended before this run did.";
const ERRORS: Record<string, RunError> = {
  interrupted: {
    code: "cancelled",
    message: LOST_GATEWAY,
    text: LOST_GATEWAY,
    details: { interrupted: true },
  },
  failed: { code: "cancelled", message: "Cancelled.", text: "Cancelled." },
};

export function callerText(caller: string | undefined): string {
  return JSON.stringify(caller ?? null);
}

export function runText({ account, request: _request, status: _status, ...rest }: RunRecord): string {
  const images = account.images.map(({ mimeType, data }) => ({
    mimeType,
    data: Buffer.from(data).toString("base64"),
  }));
  return stringifyJson({ ...rest, account: { ...account, images } });
}

/** The row's status counts, since another gateway may have ended the run. */
export function runOf({ id, record, status, request, is_cancelled }: RunRow): RunRecord {
  const run = parsed<RunRecord>(record, `run ${id}`, ["id", "journal", "code", "session", "account"]);
  const { account } = run;
  if (![account?.images, account?.files, account?.notes].every(Array.isArray)) throw damaged(`run ${id}`);
  const images = account.images.map(({ mimeType, data }) => ({
    mimeType,
    data: new Uint8Array(Buffer.from(String(data), "base64")),
  }));
  const isCancelledSince = is_cancelled === 1 && account.error?.details?.interrupted;
  const error = (isCancelledSince ? undefined : account.error) ?? ERRORS[status];
  return {
    ...run,
    caller: run.caller,
    status,
    request: request ?? undefined,
    account: { ...account, images, error },
  };
}

/** A damaged record is listed with what its row still tells, so that it does not hide the other runs. */
export function listedRunOf(row: RunRow): RunRecord {
  try {
    return runOf(row);
  } catch (cause) {
    const { id, journal, attempt, status, started_at: startedAt } = row;
    const error = { code: "store" as const, message: messageOf(cause), text: messageOf(cause) };
    const account = { printed: "", error, images: [], files: [], notes: [], hasOtherEffects: false };
    const caller = (jsonIn(row.caller) as string | null) ?? undefined;
    const unknown = {
      code: "# This run's record is damaged.",
      session: "",
      timeoutSeconds: 0,
      wasLeft: false,
    };
    return { id, journal, attempt, status, startedAt, caller, account, ...unknown };
  }
}

export function callRow(journal: string, call: CallRecord, keepsResult: boolean): CallRow {
  const { id, state, result, tool, ...rest } = call;
  const { server, name, effect, repeatable, outputSchema } = tool;
  // Of an output schema, only this mark changes how a result is read.
  const marks = outputSchema?.["x-fastmcp-wrap-result"]
    ? { outputSchema: { "x-fastmcp-wrap-result": true } }
    : {};
  const record = stringifyJson({ ...rest, tool: { server, name, effect, repeatable, ...marks } });
  return {
    journal,
    id,
    is_write: Number(isWrite(call)),
    state,
    record,
    result: keepsResult && result ? stringifyJson(result) : null,
  };
}

export function callOf({ journal, id, state, record, result }: CallRow): CallRecord {
  const what = `call #${id} of run ${journal}`;
  const call = parsed<Omit<CallRecord, "id" | "state" | "result">>(record, what, ["run", "tool"]);
  return { ...call, id, state, result: result === null ? undefined : parsed(result, what, ["content"]) };
}

export function parsed<Record>(text: string, what: string, fields: string[]): Record {
  const record = recordIn<Record>(text, fields);
  if (record) return record;
  throw damaged(what);
}

export function recordIn<Record>(text: string, fields: string[]): Record | undefined {
  const record = jsonIn(text);
  return isObject(record) && fields.every((field) => field in record) ? (record as Record) : undefined;
}

function damaged(what: string): CodemodeError {
  return new CodemodeError(
    "store",
    `The stored record of ${what} is damaged. See \`codemode log\` for what the run did.`,
  );
}
