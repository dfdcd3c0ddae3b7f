import { untilAborted } from "../core/abort.ts";
import { CodemodeError } from "../core/errors.ts";
import type { JsonObject } from "../core/json.ts";
import type { EntrypointTool } from "../core/settings.ts";
import type { CallContext, Listing, SourceStatus, Tool, ToolResult, ToolSource } from "../core/source.ts";
import type { LocalOptions } from "./entrypoints/options.ts";
import type { Registration } from "./entrypoints/registration.ts";
import type { Workers } from "./entrypoints/workers.ts";

/** The user's entrypoints. The code that runs them is loaded when they are first needed. */
export class LocalTools implements ToolSource {
  readonly name: string;
  readonly exposure = "object";
  readonly declared: Record<string, EntrypointTool>;
  readonly #options: LocalOptions;
  #opening: Promise<{ registration: Registration; workers: Workers }> | undefined;
  #registration: Registration | undefined;

  constructor(name: string, declared: Record<string, EntrypointTool>, options: LocalOptions) {
    this.name = name;
    this.declared = declared;
    this.#options = options;
  }

  status(): SourceStatus {
    return this.#registration?.status ?? { state: this.#opening ? "starting" : "idle" };
  }

  listing(): Listing | undefined {
    return this.#registration?.listing();
  }

  async load(): Promise<Listing> {
    return (await this.#open()).registration.load();
  }

  async call(tool: Tool, args: JsonObject, context: CallContext): Promise<ToolResult> {
    const { registration, workers } = await untilAborted(this.#open(), context.signal);
    const entrypoint = registration.entrypoints.find(({ name }) => name === tool.name);
    if (!entrypoint) throw new CodemodeError("name", `${this.name} no longer has "${tool.name}".`);
    return workers.call(entrypoint, tool, args, context);
  }

  /** Calls that are going finish. */
  async close(): Promise<void> {
    await (await this.#opening)?.workers.close();
  }

  #open(): Promise<{ registration: Registration; workers: Workers }> {
    this.#opening ??= Promise.all([
      import("./entrypoints/registration.ts"),
      import("./entrypoints/workers.ts"),
    ]).then(([{ Registration }, { Workers }]) => {
      const workers = new Workers(this.#options);
      this.#registration = new Registration(this.name, this.declared, workers, this.#options);
      return { registration: this.#registration, workers };
    });
    return this.#opening;
  }
}
