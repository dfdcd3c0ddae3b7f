// An approval holds for its job's next try. But a form is answered to a call that is in flight, so its answer is of use
// only to the gateway that asked. Whoever answers from outside the run is told of success only once that
// gateway has taken the answer.
import { setTimeout as sleep } from "node:timers/promises";
import { CodemodeError } from "../../core/errors.ts";
import type { Answer } from "../../core/source.ts";
import { LEASE_MS } from "../../core/store.ts";
import type { AuditLog } from "../../ledger/audit/writer.ts";
import { mailbox } from "../../ledger/mailbox.ts";
import type { RunStore } from "../../ledger/store.ts";
import { answer, type Answerer } from "./answer.ts";
import type { Asked } from "./wording.ts";

const POLL_MS = 50;
/** By then a gateway that has stopped without a trace has lost its run. */
const PATIENCE_MS = 2 * LEASE_MS;

/** As `answer`, and it also gives false if the answer to a form has reached nobody. */
export async function deliver(
  asked: Asked,
  reply: Answer,
  who: Answerer,
  audit?: AuditLog,
): Promise<boolean> {
  if (!(await answer(asked, reply, who, audit))) return false;
  if (asked.asks.kind !== "form") return true;
  for (const untilMs = performance.now() + PATIENCE_MS; performance.now() < untilMs; await sleep(POLL_MS)) {
    const verdict = asked.store ? await isTakenFrom(asked.store, asked) : mailbox.isTaken(asked);
    if (verdict !== undefined) return verdict;
  }
  const advice = `See whether it goes on with \`codemode runs ${asked.run}\`.`;
  throw new CodemodeError(
    "resume",
    `The answer is stored, but the run's gateway has not taken it yet. ${advice}`,
  );
}

/** Gives nothing while the gateway may still take it. */
async function isTakenFrom(store: RunStore, asked: Asked): Promise<boolean | undefined> {
  const record = (await store.questions.ofJob(asked.job)).find(({ token }) => token === asked.token);
  // An older gateway deletes a form when it takes the answer.
  if (!record) return true;
  if (record.ending) return record.ending.how === "answered" || record.ending.how === "declined";
  if (!record.isOrphaned) return undefined;
  // This ends the try, so that a gateway that was only asleep does not use the answer after all.
  await store.jobs.take(asked.caller, asked.run);
  await store.questions.withdraw(asked, { how: "closed", at: Date.now() });
  return false;
}
