// An app reads its server's own answer, where a model reads what a script made of it.
import type { CallToolResult } from "@modelcontextprotocol/server";
import { APP_SESSION } from "../../../core/apps.ts";
import type { Tool, ToolResult } from "../../../core/source.ts";
import { isObject, type Json, withRoundedDecimals } from "../../../platform/json.ts";
import { attend } from "../../../runs/lifecycle/attend.ts";
import type { Caller } from "../../../runs/callers/caller.ts";
import type { Outcome } from "../../../runs/lifecycle/outcome.ts";
import { withPlainNumbers } from "../../../validation/tidy.ts";
import { notesOf } from "../../present/notes.ts";
import type { Presenter } from "../execute.ts";
import { requestFor } from "../exposed.ts";
import { toolResult } from "../host.ts";

/** A note that tells a script where the rest of a result is. The server's own answer is whole. */
const POINTS_TO_REST = /`(_|result\.content)`/;

/** For the model's call of a tool that has an app. The model still gets the run's notes. */
export const withOwnAnswer: Presenter = (outcome, maxChars) => {
  const answer = answerIn(outcome);
  if (!answer) return toolResult(outcome, maxChars);
  const fitting = outcome.notes.filter((note) => !POINTS_TO_REST.test(note));
  const notes = notesOf({ ...outcome, notes: fitting });
  const text = notes.map((note) => `[${note}]`).join("\n");
  return text ? { ...answer, content: [...answer.content, { type: "text", text }] } : answer;
};

/** For an app's own call. An app cannot come back for a run, so anything but the server's answer is an error. */
export const onlyOwnAnswer: Presenter = (outcome, maxChars) =>
  answerIn(outcome) ?? { ...toolResult({ ...outcome, unseen: [] }, maxChars), isError: true };

/** Makes a call for an app where no question can be put to the host. It passes the policy like any other. */
export async function callQuietly(tool: Tool, args: object, caller: Caller): Promise<CallToolResult> {
  const run = await caller.submit(requestFor(tool, caller, args, APP_SESSION), { isFromApp: true });
  await attend(run, {});
  const outcome = caller.reportOf(run);
  await run.markTold();
  return onlyOwnAnswer(outcome, caller.runtime.generation.settings.maxOutputChars);
}

/** The SDK writes plain JSON. An app is JavaScript, which would round a long number in any case. */
export function forSdk<Value>(value: Value): Value {
  return withPlainNumbers(withRoundedDecimals(value) as Json) as Value;
}

function answerIn({ calls }: Outcome): CallToolResult | undefined {
  const result: ToolResult | undefined = calls[0]?.result;
  if (!result) return undefined;
  const { content, structuredContent, isError, meta } = result;
  return forSdk({
    content,
    ...(isObject(structuredContent) && { structuredContent }),
    ...(isError && { isError }),
    ...(meta && { _meta: meta }),
  }) as CallToolResult;
}
