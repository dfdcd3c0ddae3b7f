// A job in a terminal. Scripts and replies are marked, and other text stays on one line, so that none of it can pass
// for a line of ours.
import { inOrder } from "../../platform/direction.ts";
import { stringifyJson } from "../../platform/json.ts";
import { spelledOut } from "../../platform/unseen.ts";
import { callFacts, whatItDid } from "./text.ts";
import type { CallView, JobView, LineView } from "./views.ts";

export function listLine(job: LineView): string {
  const { time, id, status, caller } = job;
  return oneLine(time, id, status.padEnd(11), caller, whatItDid(job));
}

/** Each call stands under the try that proposed it last. */
export function jobLines(job: JobView): string[] {
  const tries = job.tries.flatMap(({ id, status, attempt, time, session, code, reply, error }) => [
    "",
    oneLine(`try ${attempt}`, id, status, time, `session ${session}`),
    marked("|", spelledOut(code.replaceAll("\r\n", "\n"))),
    ...job.calls.filter(({ run }) => run === id).map(callLine),
    ...[reply ?? error ?? []].flat().map((text) => marked(">", text)),
  ]);
  return [listLine(job), ...tries];
}

function callLine(call: CallView): string {
  const { id, state, tool, error } = call;
  const made = `#${id ?? "?"} ${tool}(${stringifyJson(call.arguments) ?? "…"})`;
  return oneLine(state.padEnd(8), made, callFacts(call), error);
}

export function oneLine(...cells: (string | undefined)[]): string {
  return inOrder(spelledOut(cells.filter(Boolean).join("  ").replaceAll(/\r?\n/g, "\\n")));
}

function marked(mark: string, text: string): string {
  return text
    .split(/\r?\n/)
    .map((line) => inOrder(`  ${mark} ${line}`))
    .join("\n");
}
