// What a retry starts from. It is refused unless every server that the job has used is still the same server.
import { wasSent } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { Job, RunRecord } from "../../core/records.ts";
import type { Generation } from "../runtime.ts";

export interface Retry extends Job {
  /** The last try that ran this very script. */
  sameTry: RunRecord | undefined;
  /** Whether that is the job's last try. */
  isSameScript: boolean;
}

/** A script as it counts for "the same script". The lines that a reply tells the model to add make no difference. */
export function essenceOf(code: string): string {
  return code.replaceAll(/^codemode\.acknowledge\(\d+\).*$/gm, "").trim();
}

export function retryOf(job: Job, code: string, generation: Generation): Retry {
  checkTargets(job, generation);
  const essence = essenceOf(code);
  const sameTry = job.tries.findLast((run) => essenceOf(run.code) === essence);
  return { ...job, sameTry, isSameScript: sameTry === job.last };
}

function checkTargets({ calls, tries, last }: Job, generation: Generation): void {
  const moved = calls.find(
    (call) =>
      wasSent(call) &&
      call.state !== "failed" &&
      call.target !== undefined &&
      call.target !== generation.targetOf(call.tool.server).id,
  );
  if (!moved) return;
  const { server } = moved.tool;
  const before = tries.map(({ targets }) => targets?.[moved.target!]).find(Boolean) ?? {};
  const now = generation.targetOf(server).parts;
  const changed = Object.keys({ ...before, ...now }).filter((part) => before[part] !== now[part]);
  const change = generation.registry.sources.some(({ name }) => name === server)
    ? `its entry has changed, in ${changed.map((part) => `"${part}"`).join(" and ")}`
    : "this config has no such entry";
  throw new CodemodeError(
    "resume",
    `Run ${last.id} cannot go on here, because "${server}" is not the server that it used: ${change}. ` +
      "What the run got from one server must not be sent to another, so nothing was run. " +
      "Resume it with the entry as it was. To do the work on the new server, send the script without resume.",
  );
}
