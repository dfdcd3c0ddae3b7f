import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { untilAborted } from "../../platform/abort.ts";
import { entryOf } from "../../platform/maps.ts";
import type { ToolSource } from "../../core/source.ts";
import type { Run } from "../lifecycle/run.ts";

const POLL_MS = 250;

/** The accounts that one run has asked its user to connect. */
export class Accounts {
  readonly #invitations = new Map<string, Promise<void>>();
  readonly #run: Run;

  constructor(run: Run) {
    this.#run = run;
  }

  /** Offers the page on which the caller connects their account. If they do not, the call then fails with its link. */
  async offer(server: string, signal: AbortSignal): Promise<void> {
    const run = this.#run;
    const source = run.generation.registry.directory.source(server);
    if (!source?.accountPage) return;
    const invited = entryOf(this.#invitations, source.name, () =>
      run.questions.inTurn(() => invite(source, run)),
    );
    return untilAborted(invited, signal);
  }
}

async function invite(source: ToolSource, run: Run): Promise<void> {
  const url = await source.accountPage?.();
  if (!url) return;
  const message = `Connect your account at "${source.name}", so that the script can use it.`;
  const question = { mode: "url", url, message, elicitationId: randomUUID() };
  const { action } = await run.questions.askForm(
    question,
    `the user's account at ${source.name} (${url})`,
    run.signal,
  );
  if (action !== "accept") return;

  // A yes only means that the page was opened. The time that the user spends there is not the script's.
  const note = `The run waits for the user to connect their account at ${url}`;
  const untilMs = performance.now() + run.generation.settings.approvalTimeout * 1000;
  run.clock.stop();
  run.notes.add(note);
  try {
    while (!run.end && performance.now() < untilMs && (await source.accountPage?.()))
      await sleep(POLL_MS, undefined, { signal: run.signal }).catch(() => run.signal.throwIfAborted());
  } finally {
    run.notes.delete(note);
    if (!run.end) run.clock.start();
  }
}
