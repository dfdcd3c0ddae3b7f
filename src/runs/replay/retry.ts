// What a retry starts from. It is refused unless every server and folder that the job has used is still the same.
import { type CallRecord, isSentCall } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { Job, RunRecord } from "../../core/records.ts";
import { essenceOf } from "../../ledger/keys.ts";
import type { Generation } from "../runtime.ts";

export interface Retry extends Job {
  /** The last try that ran this very script. */
  sameTry: RunRecord | undefined;
  /** Whether that is the job's last try. */
  isSameScript: boolean;
  /** What the reply must say of servers that could not be compared. */
  notes: string[];
}

export function retryOf(job: Job, code: string, generation: Generation, roots: string): Retry {
  const reached = job.calls.filter((call) => isSentCall(call) && call.state !== "failed");
  checkTargets(job, reached, generation);
  checkFolders(job, generation);
  const hadOtherRoots = (server: string): boolean =>
    job.tries.some((run) => (run.roots?.[server] ?? roots) !== roots);
  const rooted = job.calls.find(({ tool }) => hadOtherRoots(tool.server));
  if (rooted)
    throw anotherServer(
      job,
      rooted.tool.server,
      "the host has given it other roots",
      "in a host with the same folders open",
    );
  const unrecorded = new Set(reached.filter(({ target }) => !target).map(({ tool }) => tool.server));
  const notes = Array.from(
    unrecorded,
    (server) =>
      `An earlier version of codemode began this run, and did not record which server "${server}" was. ` +
      "If that entry has changed since, results from the old server were used with the new one.",
  );
  const essence = essenceOf(code);
  const sameTry = job.tries.findLast((run) => essenceOf(run.code) === essence);
  return { ...job, sameTry, isSameScript: sameTry === job.last, notes };
}

function checkFolders({ tries, last }: Job, generation: Generation): void {
  const [moved] =
    tries
      .flatMap(({ targets = {} }) => Object.entries(targets))
      .find(([name, { path }]) => name.startsWith("/") && path !== generation.targetOf(name).parts.path) ??
    [];
  if (!moved) return;
  throw new CodemodeError(
    "resume",
    `Run ${last.id} cannot go on here, because ${moved} is not the folder that it used, so nothing was run. ` +
      'Resume it with "mounts" and "outputDir" as they were. To do the work in the new folder, send the script without resume.',
  );
}

function checkTargets(job: Job, reached: CallRecord[], generation: Generation): void {
  const moved = reached.find(({ target, tool }) => target && target !== generation.targetOf(tool.server).id);
  if (!moved) return;
  const { server } = moved.tool;
  const before = job.tries.map(({ targets }) => targets?.[moved.target!]).find(Boolean) ?? {};
  const now = generation.targetOf(server).parts;
  const changed = Object.keys({ ...before, ...now }).filter((part) => before[part] !== now[part]);
  const change = generation.registry.sources.some(({ name }) => name === server)
    ? `its entry has changed, in ${changed.map((part) => `"${part}"`).join(" and ")}`
    : "this config has no such entry";
  throw anotherServer(job, server, change, "with the entry as it was");
}

function anotherServer({ last }: Job, server: string, change: string, how: string): CodemodeError {
  return new CodemodeError(
    "resume",
    `Run ${last.id} cannot go on here, because "${server}" is not the server that it used: ${change}. ` +
      "What the run got from one server must not be sent to another, so nothing was run. " +
      `Resume it ${how}. To do the work on the new server, send the script without resume.`,
  );
}
