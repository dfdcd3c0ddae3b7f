// The gateway's part in `codemode.paginate`, whose promise is the list as it was before the script's own writes. The
// sandbox keeps that promise by reading the remaining pages before a write. Only the gateway knows which calls are
// writes, and which pages a retry has replayed.
import { pagingParametersOf } from "../../catalog/paging-parameters.ts";
import { recordOf } from "../../catalog/types.ts";
import { type CallRecord, isSentCall, isWrite } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { GuestRequest, Service } from "../../core/sandbox.ts";
import { classed, fullName } from "../../core/source.ts";
import type { WrittenCall } from "../decide/call.ts";
import { toolOf } from "../decide/checks.ts";
import type { Run } from "../lifecycle/run.ts";

/** The `pages.*` methods, for one run. */
export function pagesService(run: Run): Service {
  return {
    async "pages.parameters"({ params }: GuestRequest<WrittenCall>) {
      const tool = await toolOf(params, run);
      const takesExtraQuery = tool.leeway?.options.includes("extra_query") ?? false;
      const resultKeys = recordOf(tool.outputSchema ?? {}).fields.map(({ key }) => key);
      return { result: { list: pagingParametersOf(tool), takesExtraQuery, resultKeys } };
    },

    async "pages.effect"({ params }: GuestRequest<WrittenCall>) {
      const isReplaying = run.replay?.hasUnmatchedWrites ?? false;
      return { result: { isWrite: await mayWrite(params, run), isReplaying } };
    },

    "pages.check"({ params }: GuestRequest<{ previous: number; next: number }>) {
      if (run.replay) checkSameState(params.previous, params.next, run);
    },
  };
}

async function mayWrite(written: WrittenCall, run: Run): Promise<boolean> {
  try {
    const tool = await toolOf(written, run);
    if (!tool.effectOf) return isWrite({ tool });
    const args = await run.generation.registry.prepare(tool, written.args, written.kwargs);
    return isWrite({ tool: classed(tool, args) });
  } catch (error) {
    // A call with a wrong name is never sent. After any other failure, the call itself may still get through.
    return !(error instanceof CodemodeError && error.code === "name");
  }
}

/** A replayed page shows the list before an earlier try's writes, and a page that is read now shows it after them. */
function checkSameState(previous: number, next: number, { id, calls }: Run): void {
  const pages = [previous, next].flatMap((page) => calls.made.findLast((row) => row.id === page) ?? []);
  const replayed = pages.filter(({ replayedBy }) => replayedBy === id);
  if (pages.length < 2 || replayed.length !== 1) return;
  const { tool, order = 0 } = replayed[0]!;
  const isLaterWrite = (row: CallRecord): boolean =>
    isWrite(row) && isSentCall(row) && row.state !== "failed" && (row.order ?? 0) > order;
  // The list's own tool counts as a write if its server does not say that it only reads.
  const write = calls.earlier.find((row) => isLaterWrite(row) && fullName(row.tool) !== fullName(tool));
  if (!write) return;
  throw new CodemodeError(
    "resume",
    `This retry has only some of the pages that ${fullName(tool)} gave before write #${write.id}, and the list may ` +
      "have changed since. To read it all anew, give paginate another page size, or send the script without resume.",
  );
}
