import { entryOf } from "../../platform/maps.ts";
import { untilAborted } from "../../platform/abort.ts";
import { causedBy, CodemodeError, limitError } from "../../core/errors.ts";
import { stampOf } from "../../platform/disk.ts";
import { messageOf } from "../../platform/errors.ts";
import {
  type Json,
  type JsonObject,
  listOf,
  mapText,
  parseExactJson,
  parseJson,
  stringifyJson,
} from "../../platform/json.ts";
import { FIXED_LIMITS, MB } from "../../core/limits.ts";
import type { GuestRequest, ScriptEnd, Service, WorkerTask } from "../../core/sandbox.ts";
import { type CallContext, fullName, type Tool, type ToolResult } from "../../core/source.ts";
import { masker } from "../../platform/mask.ts";
import { clip, printable } from "../../platform/text.ts";
import { ServerQueue } from "../../platform/queue.ts";
import { type Entrypoint, moduleOf, type Order, type Worker } from "./entrypoint.ts";
import { Idle } from "./idle.ts";
import { javaScriptWorker, type Spare } from "./javascript.ts";
import type { SourceContext } from "../kind.ts";
import { pythonWorker } from "./python.ts";

const MESSAGE_CHARS = 8000;
const NEVER = new AbortController().signal;

interface Job extends Order {
  /** For the log. */
  label: string;
  /** Whose share of the workers it counts against. */
  owner: object;
  signal: AbortSignal;
  /** How long it may take once its worker is there. */
  timeoutMs?: number;
  isWarm?: boolean;
  task(worker: Worker): WorkerTask;
}

type Warm = Worker & { view: Order["view"]; key: string };

/** Gives each call of an entrypoint, and each reading of its schema, a process of its own. */
export class Workers {
  readonly #options: SourceContext;
  readonly #spares = new Idle<Spare>();
  /** The workers of tools that are marked `warm`. One serves a single session, since a module may remember its calls. */
  readonly #warm = new Idle<Warm>();
  readonly #all = new ServerQueue(() => FIXED_LIMITS.totalWorkers);
  readonly #byOwner = new WeakMap<object, ServerQueue>();

  constructor(options: SourceContext) {
    this.#options = options;
  }

  /** Imports the module to read its schemas. No policy checks this, so it gets its variables and no other grant. */
  async describe(members: Entrypoint[]): Promise<Json[]> {
    const entrypoint = members[0]!;
    const failure = (text: string, cause?: unknown): CodemodeError =>
      causedBy(cause, "config", `${entrypoint.file} could not be imported. ${this.#shown(text)}`);
    const { value, error } = await this.#run({
      path: moduleOf(entrypoint),
      capabilities: { write: false, net: [], env: entrypoint.capabilities.env },
      label: entrypoint.file,
      owner: this,
      signal: this.#options.signal,
      timeoutMs: FIXED_LIMITS.toolImportMs,
      task: ({ file }) => ({ file, describe: members.map(({ target }) => target) }),
    }).catch((cause: unknown) => {
      throw failure(messageOf(cause), cause);
    });
    if (error) throw failure(error.text);
    // A default may have come from a secret.
    return listOf(mapText(parseJson(value?.text ?? "[]"), (text) => this.#mask(text)));
  }

  async call(
    entrypoint: Entrypoint,
    tool: Tool,
    args: JsonObject,
    context: CallContext,
  ): Promise<ToolResult> {
    const label = fullName(tool);
    if (Object.hasOwn(args, "workspace")) {
      throw new CodemodeError("validation", `${label}: workspace is set by the gateway. Leave it out.`);
    }
    let mayHaveRun = false;
    const { value, error } = await this.#run({
      path: moduleOf(entrypoint),
      capabilities: entrypoint.capabilities,
      view: context.workspace,
      isWarm: entrypoint.warm,
      label,
      owner: context.run,
      signal: context.signal,
      task({ file, workspace }) {
        mayHaveRun = true;
        return { file, call: { target: entrypoint.target, arguments: args, workspace } };
      },
    }).catch((cause: unknown) => {
      if (context.signal.aborted)
        throw new CodemodeError("cancelled", `${label} was stopped.`, { mayHaveRun });
      const { code, details = {} }: Partial<CodemodeError> = cause instanceof CodemodeError ? cause : {};
      const kind = code === "limit" ? code : details.refused ? "tool" : "upstream";
      const message = `${label}: ${this.#shown(messageOf(cause))}`;
      throw new CodemodeError(kind, message, { ...details, mayHaveRun }, { cause });
    });
    if (error) return { content: [{ type: "text", text: this.#shown(error.text) }], isError: true };

    const { maxResultSize } = this.#options.config().settings;
    const json = value?.text ?? "null";
    if (Buffer.byteLength(json) > maxResultSize * MB) {
      throw limitError("maxResultSize", `${label} ran, but its result is over ${maxResultSize} MB`);
    }
    return { content: [], structuredContent: parseExactJson(json) };
  }

  async close(): Promise<void> {
    await Promise.all([this.#spares.close(), this.#warm.close()]);
  }

  async #run(job: Job): Promise<ScriptEnd> {
    const { owner, signal, path, view } = job;
    const own = entryOf(this.#byOwner, owner, () => new ServerQueue(() => FIXED_LIMITS.workersPerRun));
    const leaves = [await own.enter(true, owner, signal)];
    try {
      leaves.push(await this.#all.enter(true, owner, signal));
      // The key is made before the call, so that an edit during the call is noticed at the next.
      const key = job.isWarm && stringifyJson([path, stampOf(path), job.capabilities]);
      const fits = (warm: Warm): boolean => warm.key === key && warm.view === view && !warm.sandbox.death;
      const start = path.endsWith(".py") ? pythonWorker : javaScriptWorker;
      const worker = this.#warm.take(fits) ?? (await start(job, this.#options, this.#spares));
      let end: ScriptEnd | undefined;
      try {
        return (end = await this.#perform(job, worker));
      } finally {
        // A worker whose call failed may be in any state. One that writes to a copy must end before that is read.
        if (key && end && !end.error && !worker.finish) {
          this.#warm.keep({ ...worker, view, key }, FIXED_LIMITS.warmWorkerMs, FIXED_LIMITS.totalWorkers);
        } else {
          // The answer need not wait for the kernel to free its memory.
          void worker.close();
          await worker.finish?.(end);
        }
      }
    } finally {
      for (const leave of leaves) leave();
    }
  }

  async #perform(job: Job, worker: Worker): Promise<ScriptEnd> {
    const { signal, timeoutMs } = job;
    let output = "";
    const keep = (text: string): void =>
      void (output += text.slice(0, FIXED_LIMITS.toolOutputChars - output.length));
    const service: Service = {
      ...worker.service,
      "run.output": ({ body }: GuestRequest<unknown>) => keep(new TextDecoder().decode(body)),
      "run.log": ({ params }: GuestRequest<{ message: string }>) => keep(`${params.message}\n`),
    };
    const late = timeoutMs === undefined ? undefined : AbortSignal.timeout(timeoutMs);
    try {
      signal.throwIfAborted();
      const script = { code: "", maxValueChars: 0, wantsData: false, task: job.task(worker) };
      // There is no state to save, so a worker is killed where a script would be interrupted.
      return await untilAborted(untilAborted(worker.sandbox.run(script, service, NEVER), late), signal);
    } catch (error) {
      throw late?.aborted
        ? new CodemodeError("timeout", `It took more than ${(timeoutMs ?? 0) / 1000} s.`)
        : error;
    } finally {
      if (output)
        this.#options.log("debug", `${job.label} printed: ${printable(this.#mask(output.trimEnd()))}`);
    }
  }

  #mask(text: string): string {
    return masker(this.#options.config().secrets)(text);
  }

  #shown(text: string): string {
    return clip(this.#mask(text), MESSAGE_CHARS);
  }
}
