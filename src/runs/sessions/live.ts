import { isDeepStrictEqual } from "node:util";
import { MB } from "../../core/limits.ts";
import { bareSetup } from "../../core/sandbox.ts";
import type { Binding, Sandbox, Script, ScriptEnd, Service } from "../../core/sandbox.ts";
import type { WorkspaceView } from "../../core/workspace.ts";
import type { Run } from "../lifecycle/run.ts";
import type { Generation } from "../runtime.ts";
import { MAY_BE_BEHIND, type Restorable } from "./variables.ts";

/** A session's sandbox, with its view of the files. They end together. */
export class Live {
  readonly sandbox: Sandbox;
  readonly view: WorkspaceView;
  readonly settingsKey: string;
  /** The name under which the sandbox was last asked to save its variables. */
  savesAs: string | undefined;
  #bindings: Binding[] | undefined;

  private constructor(sandbox: Sandbox, view: WorkspaceView, settingsKey: string) {
    this.sandbox = sandbox;
    this.view = view;
    this.settingsKey = settingsKey;
  }

  static async start(generation: Generation, caller: string | undefined): Promise<Live> {
    const { sandboxKey, settings, registry, pool } = generation;
    const workspace = generation.workspaceOf(caller);
    const { folders, hostFolders } = workspace;
    const { state, globals, env, packages, autoLoadPackages } = settings;
    // Ajv loads while the sandbox starts, and not during the first call.
    if (registry.servers.length > 0) setImmediate(() => registry.warm());
    const own = { state, globals, env, packages, autoLoadPackages: autoLoadPackages !== false };
    const sandbox = await pool.take(bareSetup(settings, { ...own, folders, hostFolders }));
    return new Live(sandbox, workspace.open(), sandboxKey);
  }

  async run(run: Run, service: Service, savesVariables: boolean, plan?: string): Promise<ScriptEnd> {
    const { code, maxValueChars, wantsData, typeCheck, checkOnly } = run.spec;
    if (typeCheck || checkOnly) {
      // The sandbox's own check goes first: it words syntax errors better, and knows the session's variables.
      const checked = await this.#send(run, { code, maxValueChars, wantsData, checkOnly: true }, service);
      if (checked.error) return checked;
      if (typeCheck) await run.generation.checkTypes(code, checked.variables ?? [], run.signal);
      if (checkOnly) return checked;
    }
    const savesAs = savesVariables ? run.id : undefined;
    return this.#send(run, { code, maxValueChars, wantsData, plan }, service, savesAs);
  }

  /** Gives the notes for the reply. Restoring may run a script's `__hash__`, so it may neither call nor write. */
  async restore(run: Run, { bytes, isBehind, keepsSince }: Restorable, savesAs?: string): Promise<string[]> {
    const view = this.view.narrow({ read: true, write: false });
    const packages = Object.entries(run.generation.service).filter(([name]) => name.startsWith("packages."));
    const service = {
      ...Object.fromEntries(packages),
      ...view.service,
      "run.output": () => {},
      "run.variables": () => ({ body: bytes }),
    };
    const script = { code: "", maxValueChars: 0, wantsData: false, restore: { keepsSince } };
    const { notes, error } = await this.#send(run, script, service, savesAs).finally(() => view.close());
    if (error) return [`The session's saved variables could not be restored: ${error.message}`];
    return isBehind ? [MAY_BE_BEHIND, ...notes] : notes;
  }

  async close(): Promise<void> {
    await this.sandbox.close();
    this.view.close();
  }

  #send({ generation, signal }: Run, script: Script, service: Service, savesAs?: string): Promise<ScriptEnd> {
    if (savesAs) script.save = { run: savesAs, maxBytes: generation.settings.maxVariablesSize * MB };
    this.savesAs = savesAs;
    const latest = generation.registry.bindings;
    if (!isDeepStrictEqual(this.#bindings, latest)) script.bindings = latest;
    this.#bindings = latest;
    return this.sandbox.run(script, service, signal);
  }
}
