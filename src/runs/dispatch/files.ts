// A change to a file in the user's own folders is a row of the ledger, like any write. One that a plan asks about is
// proposed while it is held, and dispatched once it is approved. Any other gets its row as it reaches the folder.
import { type CallRecord, isWrite } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import { fullName, type Tool } from "../../core/source.ts";
import type { CallFiles, FileChange, HeldChange, TryFiles, WorkspaceView } from "../../core/workspace.ts";
import { type JsonObject, stringifyJson } from "../../platform/json.ts";
import { count } from "../../platform/text.ts";
import type { Run } from "../lifecycle/run.ts";

const NAMED_FILES = 5;
const NAMES = { created: "create", modified: "change", deleted: "delete" };

/** A call, as far as files go. */
type FileCall = { tool: Tool; args: JsonObject; files?: CallFiles };

export class RunFiles {
  readonly ofTry: TryFiles;
  readonly #run: Run;
  /** By path. */
  readonly #rows = new Map<string, CallRecord>();
  readonly #dropped = new Set<string>();

  constructor(run: Run, view: WorkspaceView) {
    const { spec, replay, isDry, isPlanned, generation } = run;
    const isSameScript = spec.retry?.isSameScript === true;
    this.#run = run;
    this.ofTry = view.begin({
      job: spec.retry?.last.job ?? run.job,
      keepMs: generation.settings.runRetention * 1000,
      mode: isDry ? "dry" : isPlanned ? "plan" : undefined,
      isLocal: (server) =>
        generation.config.servers.some(
          ({ name, transport }) => name === server && transport.type === "stdio",
        ),
      retry: replay && { isSameScript, progress: () => replay.progress(isSameScript) },
      onChange: (path, kind) => this.#record(path, kind),
      onUnlistedChange(path) {
        if (run.changedFile) return;
        run.changedFile = path;
        run.calls.hasWritten = true;
        run.keeper.save().catch(() => {});
      },
      onUse(folder) {
        if (folder in run.targets) return;
        run.targets[folder] = generation.targetOf(folder).parts;
        if (run.calls.hasWritten) run.keeper.save().catch(() => {});
      },
    });
  }

  /** Whether this try started from the files as the job found them, and has not come as far as the last one did. */
  get isBehind(): boolean {
    return this.#run.spec.retry?.isSameScript === true && this.#run.replay?.hasUnmatchedWrites === true;
  }

  /** Whether the call may read or change the script's files. */
  areUsedBy({ tool, args, files }: FileCall): boolean {
    if (files?.isHeld) return true;
    const { folders, hostFolders } = this.#run.generation.workspaceOf(this.#run.spec.caller);
    const text = stringifyJson(args);
    const paths = [...folders, ...Object.entries(hostFolders).flat()];
    return tool.usesFiles === true || paths.some((path) => text.includes(JSON.stringify(path).slice(1, -1)));
  }

  /** Whether the call would miss a change that is being held, since its tool opens the real files. */
  needsReal({ tool, files }: FileCall): boolean {
    return tool.usesFiles ? tool.opensHostFiles === true && this.ofTry.hasHeld : files?.isHeld === true;
  }

  /** With no plan, a retry's hold ends when it has caught up, which is when it sends something new. */
  beforeSending(call: FileCall): void {
    if (!this.#run.isPlanned && (isWrite(call) || this.needsReal(call))) this.keep();
    if (!this.#run.isDry || !this.needsReal(call)) return;
    const message = `The dry run stopped before ${fullName(call.tool)}, which needs a file that only a real run writes.`;
    const error = new CodemodeError("policy", message);
    this.#run.stop(error);
    throw error;
  }

  /** Applies the changes, and ends the hold. */
  keep(changes = this.ofTry.held()): void {
    for (const change of changes) change.check();
    for (const change of changes) change.apply();
    this.ofTry.release();
  }

  /** Drops what is held. Further changes are held again. */
  drop(): void {
    for (const { path, isFolder } of this.#run.isDry ? [] : this.ofTry.held())
      if (!isFolder) this.#dropped.add(path);
    this.ofTry.release();
    this.ofTry.hold();
  }

  toolOf({ kind }: Pick<HeldChange, "kind">): Tool {
    return fileTool(this.#run.generation.registry.sourceWith("files").name, kind);
  }

  async propose(change: HeldChange): Promise<CallRecord> {
    const { path, isFolder, bytes } = change;
    const lines = await change.diff();
    const { diffMasker } = await import("../plans/masked-facts.ts");
    const maskDiff = diffMasker(this.#run.generation.config.secrets);

    const row = this.#run.calls.propose({
      tool: this.toolOf(change),
      isFileChange: true,
      arguments: { path: isFolder ? `${path}/` : path, ...(bytes !== undefined && { bytes }) },
      files: { [path]: change.digest() },
      diffs: lines.length > 0 ? [maskDiff({ title: "Change to the file:", lines })] : undefined,
    });
    this.#rows.set(path, row);
    return row;
  }

  /** Call it as soon as the script has ended. A plan decides by itself what becomes of the changes that it holds. */
  onScriptEnd(hasFailed: boolean): void {
    if (this.#run.isPlanned || (hasFailed && this.isBehind)) return;
    try {
      this.keep();
    } catch (error) {
      this.#run.stop(error as CodemodeError);
    }
  }

  /** Call it once no call is on its way. */
  close(hasSucceeded: boolean): void {
    const { notes } = this.#run;
    if (this.ofTry.hasHeld) this.drop();
    const named = [...this.#dropped].slice(0, NAMED_FILES).join(", ");
    if (named)
      notes.add(`The script's changes to ${count(this.#dropped.size, "file")} were not kept: ${named}.`);
    for (const note of this.ofTry.end(hasSucceeded)) notes.add(note);
  }

  #record(path: string, kind: FileChange["kind"]): void {
    const { calls, keeper, generation } = this.#run;
    const known = this.#rows.get(path);
    if (known?.state === "sent") return;
    if (known?.state === "done" && !known.files) {
      if (kind !== "modified") calls.amend(known, { tool: this.toolOf({ kind }) });
      return;
    }
    // Unpacking an archive must not flood the store.
    if (this.#rows.size >= generation.settings.maxCalls) return;
    const row = calls.propose({ tool: this.toolOf({ kind }), isFileChange: true, arguments: { path } });
    this.#rows.set(path, row);
    calls.move(row, { to: "approved", decision: { verdict: "allowed" } });
    calls.move(row, { to: "sent", atMs: this.#run.ageMs });
    calls.move(row, { to: "done" });
    // From the first on, a request that is sent again must find that this run has written.
    if (this.#rows.size === 1) keeper.save().catch(() => {});
  }
}

/** What the ledger and the policy call a script's own change to a file. No script can call such a tool. */
function fileTool(server: string, kind: FileChange["kind"]): Tool {
  return {
    server,
    name: NAMES[kind],
    description: "",
    inputSchema: { type: "object", properties: { path: { type: "string" } } },
    effect: kind === "created" ? "write" : "destructive",
    parallel: true,
  };
}

export function fileTools(server: string): Tool[] {
  return (["created", "modified", "deleted"] as const).map((kind) => fileTool(server, kind));
}
