import { CodemodeError, limitError, usageError } from "../../core/errors.ts";
import { exchange, type HttpRequest } from "../../core/exchange.ts";
import { type JsonObject, stringifyJson } from "../../platform/json.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { LogLevel } from "../../core/log.ts";
import type { GuestReply, GuestRequest, Service } from "../../core/sandbox.ts";
import { untilAborted } from "../../platform/abort.ts";
import { count } from "../../platform/text.ts";
import type { Answered, Place, WrittenCall } from "../decide/call.ts";
import type { Gate } from "../decide/gate.ts";
import type { History } from "./history.ts";
import type { CallRecord } from "../../core/calls.ts";
import type { Run } from "../lifecycle/run.ts";
import { skippedError } from "../plans/skips/skips.ts";
import { unwrap } from "../dispatch/unwrap.ts";
import { fullName, NEXT_PAGE } from "../../core/source.ts";
import { signatureOf } from "../../catalog/signature.ts";

/** The `tool.*` and `run.*` methods, for one run. */
export function runService(run: Run, gate: Gate, history: History): Service {
  const { maxNesting, maxPrintedChars } = run.generation.settings;
  const decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
  let loggedChars = 0;

  const replyTo = ({ record, result, isScript }: Answered): GuestReply => {
    const reply = unwrap(record.tool, result, maxNesting);
    const paging = typeof result.paging === "object" ? "more" : result.paging;
    const script = isScript ? fullName(record.tool) : undefined;
    Object.assign(reply.result, { id: record.id, paging, cursors: result.cursors, script });
    return reply;
  };
  const recall = (id: number): Answered => {
    const skipped = run.calls.skipped.get(id);
    if (skipped) throw skippedError(skipped);
    const isIt = (record: CallRecord): boolean => record.id === id;
    const record = run.calls.made.findLast(isIt) ?? history.calls.find(isIt) ?? run.calls.earlier.find(isIt);
    if (!record) throw new CodemodeError("name", `Call #${id} is not among this session's recent calls.`);
    if (!record.arguments) throw limitError("maxJournalSize", `The result of call #${id} is no longer held`);
    return { record, result: record.result ?? { content: [] } };
  };
  const callOwn = (tool: string, { params, signal }: GuestRequest<JsonObject>): Promise<Answered> => {
    const { via, line, ...kwargs } = params;
    const server = run.generation.registry.sourceWith("own").name;
    return gate.enter({ server, tool, kwargs, ...({ via, line } as Place) }, signal);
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
    "tool.call": ({ params, signal }: GuestRequest<WrittenCall>) =>
      gate.enterOrCollect(params, signal).then((end) => ("record" in end ? replyTo(end) : { result: end })),

    "run.next_page": ({ params, signal }: GuestRequest<Place & { id: number }>) => {
      const { record, result } = recall(params.id);
      if (typeof result.paging !== "object")
        throw limitError("maxJournalSize", `The link to the page after call #${params.id} is no longer held`);
      const { [NEXT_PAGE]: _earlier, ...kwargs } = record.arguments ?? {};
      const { server, name: tool } = record.tool;
      const call = { server, tool, kwargs, page: result.paging.next, via: params.via, line: params.line };
      return gate.enter(call, signal).then(replyTo);
    },

    "net.request": (request: GuestRequest<HttpRequest & Place>) => {
      const { via, line } = request.params;
      const { name } = run.generation.registry.sourceWith("net");
      return exchange(request, async (kwargs, attachment) => {
        const call = { server: name, tool: "request", kwargs, attachment, via, line };
        return (await gate.enter(call, request.signal)).result;
      });
    },

    async "run.settle"({ params }: GuestRequest<Place & { write?: number; drop?: boolean }>) {
      const { write, drop } = params;
      if (drop) return { result: { sent: gate.plan?.drop() ?? 0, skipped: gate.plan?.skipped ?? [] } };
      const answered = await gate.plan?.settle(
        write ? { cause: "look", place: params, write } : undefined,
        write,
      );
      if (write !== undefined && gate.plan?.isSkipped(write)) return { result: { skipped: true } };
      return answered && replyTo(answered);
    },

    "run.ask_llm": (request: GuestRequest<JsonObject>) => callOwn("ask_llm", request).then(replyTo),

    async "run.save"(request: GuestRequest<JsonObject>) {
      await callOwn("save", request);
      const { registry } = run.generation;
      const scripts = registry.sourceWith("scripts");
      const { tools, refused } = await scripts.load();
      const tool = tools.find(({ name }) => name === request.params.name);
      if (!tool) throw usageError(refused?.get(request.params.name as string) ?? "It is no longer there.");
      return {
        result: { bindings: registry.bindings, signature: signatureOf(registry.calleeOf(tool), tool) },
      };
    },

    "run.output": ({ params, body }: GuestRequest<{ stream: "stdout" | "stderr" }>) => {
      const whole = decoders[params.stream].decode(body, { stream: true });
      const text = admit(whole);
      run.output.printed += text;
      const bytes = text === whole ? body : Buffer.from(text);
      for (const watcher of run.watchers) {
        if (text) watcher.onOutput?.(text, params.stream);
        if (bytes.length > 0) watcher.onBytes?.(bytes, params.stream);
      }
    },

    async "run.input"() {
      const piece = [...run.watchers].find((watcher) => watcher.readInput)?.readInput?.(run.signal);
      // The sandbox can do nothing else while it waits, so a run that is stopped must get an answer.
      return { body: piece && (await untilAborted(piece, run.signal)) };
    },

    "run.log": ({ params }: GuestRequest<{ level: LogLevel; message: string }>) => {
      const line = admit(`${params.message}\n`);
      loggedChars += line.length;
      if (line) for (const watcher of run.watchers) watcher.onLog?.(params.level, line.replace(/\n$/, ""));
    },

    "run.image": ({ body }: GuestRequest<unknown>) => run.output.addImage(Uint8Array.from(body)),

    "run.printed": () => ({ body: history.readPrinted() }),

    "run.calls"() {
      const made = gate.plan?.order.calls() ?? run.calls.made;
      const calls = [...history.without(made), ...made];
      return { result: calls.slice(-FIXED_LIMITS.recentCalls).map(summaryOf) };
    },

    "run.result": ({ params }: GuestRequest<{ id: number }>) => replyTo(recall(params.id)),

    "run.content": ({ params }: GuestRequest<{ id: number }>) => ({
      body: stringifyJson(recall(params.id).result.content),
    }),

    "run.headers": ({ params }: GuestRequest<{ id: number }>) => ({
      result: { headers: recall(params.id).result.headers },
    }),

    "run.acknowledge": ({ params }: GuestRequest<{ id: number }>) => {
      run.calls.takenIntoAccount.add(params.id);
      for (const record of run.replay?.upTo(params.id) ?? []) run.calls.amend(record, { acknowledged: true });
    },
  };
}

function summaryOf({ id, run, tool, arguments: args, state, error, replayedBy }: CallRecord): object {
  const call = { id, run: replayedBy ?? run, server: tool.server, tool: tool.name, arguments: args ?? null };
  return { ...call, state: replayedBy ? "replayed" : state, error };
}
