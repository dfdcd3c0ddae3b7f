import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { untilAborted } from "../../platform/abort.ts";
import { entryOf, remembered } from "../../platform/maps.ts";
import type { ToolSource } from "../../core/source.ts";
import type { Run } from "../lifecycle/run.ts";

const POLL_MS = 250;

/** By run and server, since a run asks only once. */
const invitationsOf = remembered((_run: Run) => new Map<string, Promise<void>>());

/** Offers the page on which the caller connects their account. If they do not, the call then fails with its link. */
export async function offerAccount(server: string, run: Run, signal: AbortSignal): Promise<void> {
  const source = run.generation.registry.source(server);
  if (!source?.accountPage) return;
  const ask = (): Promise<void> => run.questions.inTurn(() => invite(source, run));
  return untilAborted(entryOf(invitationsOf(run), source.name, ask), signal);
}

async function invite(source: ToolSource, run: Run): Promise<void> {
  const url = await source.accountPage?.();
  if (!url) return;
  const message = `Connect your account at "${source.name}", so that the script can use it.`;
  const question = { mode: "url", url, message, elicitationId: randomUUID() };
  const subject = `the user's account at ${source.name} (${url})`;
  const { action } = await run.questions.askForm(question, subject, run.signal);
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
