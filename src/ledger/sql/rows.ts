// Records as rows of the tables, and back.
import type { Selectable } from "kysely";
import { type CallRecord, isWrite } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { QuestionRecord } from "../../core/questions.ts";
import type { RunError, RunRecord, Stop } from "../../core/records.ts";
import { fullName, type ToolResult } from "../../core/source.ts";
import { messageOf } from "../../platform/errors.ts";
import { exactJsonIn, isObject, jsonIn, mapText, masked, stringifyJson } from "../../platform/json.ts";
import type { Tables } from "./database.ts";

export type RunRow = Selectable<Tables["codemode_runs"]>;
export type CallRow = Tables["codemode_calls"];
export type QuestionRow = Tables["codemode_questions"];
export type Mask = (text: string) => string;

/** Earlier releases stored a long decimal among a call's arguments as such a string. */
const OLD_DECIMAL = /(?<!\\)"\uF8FFdecimal:(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:E[+-]\d+)?)"(?!:)/g;

const NO_MASK: Mask = (text) => text;

const errorOf = (code: RunError["code"], message: string): RunError => ({ code, message, text: message });

const LOST_GATEWAY: RunError = {
  ...errorOf("cancelled", "The gateway ended before this run did."),
  details: { interrupted: true },
};

/** Earlier releases did not record why a run was stopped. */
const PLAIN_STOP: Stop = { message: "Cancelled." };

export function callerText(caller: string | undefined): string {
  return JSON.stringify(caller ?? null);
}

export function runTexts(run: RunRecord, mask = NO_MASK): Pick<RunRow, "record" | "shown" | "words"> {
  const { account, request: _request, status: _status, ...rest } = run;
  const images = account.images.map((each) => ({ ...each, data: Buffer.from(each.data).toString("base64") }));
  const record = stringifyJson({ ...rest, account: { ...account, images } });
  const shown =
    mask(record) === record ? null : mapText({ ...rest, account: { ...account, images: [] } }, mask);
  const words = [run.id, run.code, account.printed, account.value?.text, account.error?.message];
  return { record, shown: shown && stringifyJson(shown), words: JSON.stringify(mask(words.join("\n"))) };
}

/** The row's status counts, since another gateway may have ended the run. */
export function runOf({ id, record, status, is_cancelled }: RunRow): RunRecord {
  const run =
    recordIn<RunRecord>(record, ["id", "job", "code", "session", "account"]) ?? damaged(`run ${id}`);
  const { account } = run;
  if (![account?.images, account?.files, account?.notes].every(Array.isArray)) damaged(`run ${id}`);
  const images = account.images.map(({ mimeType, data }) => ({
    mimeType,
    data: new Uint8Array(Buffer.from(String(data), "base64")),
  }));
  const isCancelledSince = is_cancelled === 1 && account.error?.details?.interrupted;
  const error = (isCancelledSince ? undefined : account.error) ?? errorOfStatus(status, run.stop);
  return { ...run, caller: run.caller, status, account: { ...account, images, error } };
}

/** The error of a run whose gateway did not record its end. */
function errorOfStatus(status: RunRow["status"], { message, by }: Stop = PLAIN_STOP): RunError | undefined {
  if (status === "interrupted") return LOST_GATEWAY;
  if (status !== "failed") return undefined;
  return { ...errorOf("cancelled", message), ...(by !== undefined && { details: { by } }) };
}

export function stopOf({ record }: Pick<RunRow, "record">): Stop {
  return recordIn<RunRecord>(record, [])?.stop ?? PLAIN_STOP;
}

/** A run's stored text with the stop in it. A damaged one stays as it is. */
export function withStop(text: string, stop: Stop): string {
  const run = recordIn<RunRecord>(text, []);
  return run ? stringifyJson({ ...run, stop }) : text;
}

/** Without its gateway's secrets. A damaged record has what its row still tells, so that it hides no other run. */
export function shownRunOf(row: RunRow): RunRecord {
  try {
    return runOf({ ...row, record: row.shown ?? row.record });
  } catch (cause) {
    const { id, job, attempt, status, started_at: startedAt } = row;
    const account = {
      printed: "",
      error: errorOf("store", messageOf(cause)),
      images: [],
      files: [],
      notes: [],
    };
    const caller = (jsonIn(row.caller) as string | null) ?? undefined;
    const unknown = { code: "# This run's record is damaged.", session: "", timeoutSeconds: 0 };
    return { id, job, attempt, status, startedAt, caller, account, wasLeft: false, ...unknown };
  }
}

export function callRow(job: string, call: CallRecord, keepsResult: boolean, mask = NO_MASK): CallRow {
  const { id, run, state, arguments: args, result, tool, checks, ...rest } = call;
  const { server, name, effect, repeatable, outputSchema } = tool;
  // Of an output schema, only this mark changes how a result is read.
  const marks = outputSchema?.["x-fastmcp-wrap-result"]
    ? { outputSchema: { "x-fastmcp-wrap-result": true } }
    : {};
  // `checks` comes first, so that a query can tell a check by the start of the text.
  const record = stringifyJson({ checks, ...rest, tool: { server, name, effect, repeatable, ...marks } });
  const given = args ? argumentsText(args) : null;
  const { error, diffs, label, before, decision } = rest;
  const hasSecret = mask(record + given) !== record + given;
  return {
    job,
    id,
    run,
    tool: JSON.stringify(fullName(tool)),
    is_write: Number(isWrite(call)),
    state,
    record,
    arguments: given,
    shown: hasSecret
      ? argumentsText({
          arguments: masked(args ?? {}, mask),
          before: before && masked(before, mask),
          decision: decision?.reason ? { ...decision, reason: mask(decision.reason) } : undefined,
          ...mapText({ error, diffs, label }, mask),
        })
      : null,
    result: keepsResult && result ? stringifyJson(result) : null,
  };
}

/** The escape keeps a text from being read as an `OLD_DECIMAL`. */
function argumentsText(value: object): string {
  return stringifyJson(value).replaceAll("\uF8FF", String.raw`\uf8ff`);
}

function upgraded(argumentsJson: string): string {
  return argumentsJson.replaceAll(OLD_DECIMAL, "$1");
}

export function callOf(row: CallRow): CallRecord {
  const { id, run, state } = row;
  const parsed = <Value>(text: string, fields: string[]): Value =>
    recordIn<Value>(text, fields) ?? damaged(`call #${id} of run ${row.job}`);
  const args =
    row.arguments === null ? undefined : parsed<CallRecord["arguments"]>(upgraded(row.arguments), []);
  const result = row.result === null ? undefined : parsed<ToolResult>(row.result, ["content"]);
  return { ...parsed<CallRecord>(row.record, ["tool"]), id, run, state, arguments: args, result };
}

/** Without its result, and without its gateway's secrets. */
export function shownCallOf(row: CallRow): CallRecord {
  const shown = row.shown === null ? {} : recordIn<object>(upgraded(row.shown), []);
  return { ...callOf({ ...row, result: null }), ...shown };
}

/** A damaged question cannot be answered, and must not hide the others. */
export function questionOf({ record, answer, is_shown }: QuestionRow): QuestionRecord | undefined {
  const question = recordIn<QuestionRecord>(record, ["token", "run", "job", "subject", "asks"]);
  const given = answer === null ? undefined : recordIn<QuestionRecord["given"]>(answer, ["answer"]);
  return question && { ...question, isShown: is_shown === 1, given };
}

export function recordIn<Record>(text: string, fields: string[]): Record | undefined {
  const record = exactJsonIn(text);
  return isObject(record) && fields.every((field) => field in record) ? (record as Record) : undefined;
}

function damaged(what: string): never {
  const next = "See the audit file for what the run did.";
  throw new CodemodeError("store", `The stored record of ${what} is damaged. ${next}`);
}
