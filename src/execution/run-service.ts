import { CodemodeError, limitError } from "../core/errors.ts";
import { type JsonObject, stringifyJson } from "../core/json.ts";
import { FIXED_LIMITS } from "../core/limits.ts";
import type { LogLevel } from "../core/log.ts";
import type { GuestReply, GuestRequest, Service } from "../core/sandbox.ts";
import { count } from "../core/text.ts";
import type { Answered, Calls, WrittenCall } from "./calls.ts";
import type { History } from "./history.ts";
import type { JournalEntry } from "./journal.ts";
import type { Run } from "./run.ts";
import type { Runtime } from "./runtime.ts";
import { unwrap } from "./unwrap.ts";

/** The `tool.*` and `run.*` methods, for one run. */
export function runService(run: Run, calls: Calls, history: History, runtime: Runtime): Service {
  const { maxNesting, maxPrintedChars } = runtime.settings;
  const decoder = new TextDecoder();
  let loggedChars = 0;

  const replyTo = ({ entry, result }: Answered): GuestReply => {
    const reply = unwrap(entry.tool, result, maxNesting);
    return { result: Object.assign(reply.result ?? {}, { id: entry.id }), body: reply.body };
  };
  const recall = (id: number): Answered => {
    const isIt = (entry: JournalEntry): boolean => entry.id === id;
    const entry = run.calls.findLast(isIt) ?? history.calls.find(isIt) ?? run.record.find(isIt);
    if (!entry) throw new CodemodeError("name", `Call #${id} is not among this session's recent calls.`);
    if (!entry.arguments) throw limitError("maxJournalSize", `The result of call #${id} is no longer held`);
    return { entry, result: entry.result ?? { content: [] } };
  };
  /** How much of `text` may still be printed or logged. Going past that stops the run. */
  const admit = (text: string): string => {
    const room = maxPrintedChars - run.output.printed.length - loggedChars;
    if (text.length > room) {
      const limit = count(maxPrintedChars, "character");
      run.stop(limitError("maxPrintedChars", `Stopped after printing ${limit}. Print a summary instead`));
    }
    return text.slice(0, Math.max(room, 0));
  };

  return {
    "tool.call": ({ params, signal }: GuestRequest<WrittenCall>) => calls.make(params, signal).then(replyTo),

    "run.ask_llm": ({ params, signal }: GuestRequest<JsonObject>) => {
      const call = { server: runtime.llmSource, tool: "ask_llm", exact: true, args: [], kwargs: params };
      return calls.make(call, signal).then(replyTo);
    },

    "run.output": ({ params, body }: GuestRequest<{ stream: "stdout" | "stderr" }>) => {
      const text = admit(decoder.decode(body, { stream: true }));
      run.output.printed += text;
      if (text) for (const watcher of run.watchers) watcher.onOutput?.(text, params.stream);
    },

    "run.log": ({ params }: GuestRequest<{ level: LogLevel; message: string }>) => {
      const line = admit(`${params.message}\n`);
      loggedChars += line.length;
      if (line) for (const watcher of run.watchers) watcher.onLog?.(params.level, line.replace(/\n$/, ""));
    },

    "run.image": ({ body }: GuestRequest<unknown>) => run.output.addImage(Uint8Array.from(body)),

    "run.printed": () => ({ body: history.readPrinted() }),

    "run.calls": () => ({
      result: [...history.calls, ...run.calls].slice(-FIXED_LIMITS.recentCalls).map(summaryOf),
    }),

    "run.result": ({ params }: GuestRequest<{ id: number }>) => replyTo(recall(params.id)),

    "run.content": ({ params }: GuestRequest<{ id: number }>) => ({
      body: stringifyJson(recall(params.id).result.content),
    }),

    "run.acknowledge": ({ params }: GuestRequest<{ id: number }>) => run.plan.replay?.acknowledge(params.id),
  };
}

function summaryOf({ id, run, tool, arguments: args, state, error }: JournalEntry): object {
  return { id, run, server: tool.server, tool: tool.name, arguments: args ?? null, state, error };
}
