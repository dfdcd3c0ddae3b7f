import { untilAborted } from "../../core/abort.ts";
import { CodemodeError, limitError, messageOf } from "../../core/errors.ts";
import { isObject, type Json, type JsonObject, parseJson } from "../../core/json.ts";
import { FIXED_LIMITS, MB } from "../../core/limits.ts";
import type { GuestRequest, ScriptEnd, Service, WorkerTask } from "../../core/sandbox.ts";
import { type CallContext, fullName, type Tool, type ToolResult } from "../../core/source.ts";
import { clip, masker, printable } from "../../core/text.ts";
import { ServerQueue } from "../../core/queue.ts";
import { type Entrypoint, type Module, moduleOf } from "./entrypoint.ts";
import { JavaScriptPool } from "./javascript.ts";
import type { LocalOptions } from "./options.ts";
import { pythonWorker } from "./python.ts";
import type { Order, Worker } from "./worker.ts";

const MESSAGE_CHARS = 8000;
const NEVER = new AbortController().signal;

interface Job extends Omit<Order, "path"> {
  module: Module;
  /** For the log. */
  label: string;
  /** Whose share of the workers it counts against. */
  owner: object;
  signal: AbortSignal;
  /** How long it may take once its worker is there. */
  timeoutMs?: number;
  task(worker: Worker): WorkerTask;
}

/** Gives each call of an entrypoint, and each reading of its schema, a process of its own. */
export class Workers {
  readonly #options: LocalOptions;
  readonly #javaScript: JavaScriptPool;
  readonly #all = new ServerQueue(() => FIXED_LIMITS.totalWorkers);
  readonly #byOwner = new WeakMap<object, ServerQueue>();

  constructor(options: LocalOptions) {
    this.#options = options;
    this.#javaScript = new JavaScriptPool(options);
  }

  /** No policy has agreed to this, so the module gets its variables and nothing else. */
  async describe(entrypoint: Entrypoint, targets: string[]): Promise<Json[]> {
    const { value, error } = await this.#run({
      module: moduleOf(entrypoint),
      capabilities: { write: false, net: [], env: entrypoint.capabilities.env },
      label: entrypoint.file,
      owner: this,
      signal: this.#options.signal,
      timeoutMs: FIXED_LIMITS.toolImportMs,
      task: ({ file }) => ({ file, describe: targets }),
    }).catch((cause: unknown): ScriptEnd => ({
      error: { type: "", message: "", text: messageOf(cause) },
      notes: [],
    }));
    if (error)
      throw new CodemodeError(
        "config",
        `${entrypoint.file} could not be imported. ${this.#shown(error.text)}`,
      );
    // A default may have come from a secret.
    const described = mapText(parseJson(value?.text ?? "[]"), masker(this.#options.gateway.config.secrets));
    return Array.isArray(described) ? described : [];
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
      module: moduleOf(entrypoint),
      capabilities: entrypoint.capabilities,
      view: context.workspace,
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
      const { code, details } = cause instanceof CodemodeError ? cause : { code: "", details: {} };
      const message = `${label}: ${this.#shown(messageOf(cause))}`;
      throw new CodemodeError(code === "limit" ? code : "upstream", message, { ...details, mayHaveRun });
    });
    if (error) return { content: [{ type: "text", text: this.#shown(error.text) }], isError: true };

    const { maxResultSize } = this.#options.gateway.config.settings;
    const json = value?.text ?? "null";
    if (Buffer.byteLength(json) > maxResultSize * MB) {
      throw limitError("maxResultSize", `${label} ran, but its result is over ${maxResultSize} MB`);
    }
    return { content: [], structuredContent: parseJson(json) };
  }

  close(): Promise<void> {
    return this.#javaScript.close();
  }

  async #run(job: Job): Promise<ScriptEnd> {
    const { owner, signal } = job;
    const own = this.#byOwner.get(owner) ?? new ServerQueue(() => FIXED_LIMITS.workersPerRun);
    this.#byOwner.set(owner, own);
    const leaves = [await own.enter(true, owner, signal)];
    try {
      leaves.push(await this.#all.enter(true, owner, signal));
      return await this.#perform(job, await this.#take(job));
    } finally {
      for (const leave of leaves) leave();
    }
  }

  #take({ module: { path, language }, capabilities, view }: Job): Promise<Worker> {
    const order = { path, capabilities, view };
    return language === "python" ? pythonWorker(order, this.#options) : this.#javaScript.take(order);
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
      // The answer need not wait for the kernel to free its memory.
      void worker.sandbox.close();
      worker.release();
      if (output)
        this.#options.gateway.log(
          "debug",
          `${job.label} printed: ${printable(this.#mask(output.trimEnd()))}`,
        );
    }
  }

  #mask(text: string): string {
    return masker(this.#options.gateway.config.secrets)(text);
  }

  #shown(text: string): string {
    return clip(this.#mask(text), MESSAGE_CHARS);
  }
}

function mapText(value: Json, change: (text: string) => string): Json {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => mapText(item, change));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapText(item, change)]));
}
