// A read of a record that no collected write touches runs at once, so that a loop which reads and then writes is one
// stage. Without a plan it would have come after those writes. So it takes that place in the job's order as the stage
// is sent, which is where a retry then expects it.
import { callKey, type CallRecord } from "../../../core/calls.ts";
import { entryOf } from "../../../platform/maps.ts";
import type { Answered, Call, CallScope } from "../../decide/call.ts";
import type { EarlyRead, Step } from "../step.ts";
import { TouchedRecords } from "./touched-records.ts";

/** A script that reads the same thing this often and this long, with no write in between, is waiting for a change. */
const POLLING = { reads: 3, ms: 1000 };

export class EarlyReads {
  /** In the order of `after`. All of a stage's are here before it is asked about. */
  readonly all: EarlyRead[] = [];
  /** How many of them have taken their place in the job's order. */
  #placed = 0;
  /** By server, for the open stage. */
  readonly #touched = new Map<string, TouchedRecords>();
  /** The open stage's writes that are not in `#touched` yet. A stage with no read never needs them there. */
  #unindexed: Call[] = [];
  /** By key, the early reads since the last collected write. */
  readonly #repeats = new Map<string, { reads: number; firstMs: number }>();
  readonly #inFlight = new Set<Promise<unknown>>();
  readonly #run: CallScope["run"];

  constructor({ run }: CallScope) {
    this.#run = run;
  }

  onCollected({ call }: Step): void {
    this.#unindexed.push(call);
    this.#repeats.clear();
  }

  /** Whether the open stage's writes leave alone what the read is about. */
  allow(read: Call): boolean {
    const { registry } = this.#run.generation;
    for (const write of this.#unindexed.splice(0)) {
      const tools = registry.sourceOf(write.tool).listing()?.tools ?? [];
      entryOf(this.#touched, write.tool.server, () => new TouchedRecords()).add(write, tools);
    }
    // The arguments of a raw request or a saved script do not say what it reads, and a download cannot be made twice.
    const { effectOf, script, outputArgument = "" } = read.tool;
    if (effectOf || script || read.written.attachment || read.args[outputArgument]) return false;
    const { reads = 0, firstMs = 0 } = this.#repeats.get(callKey(read.tool, read.args)) ?? {};
    if (reads >= POLLING.reads && performance.now() - firstMs > POLLING.ms) return false;
    return this.#touched.get(read.tool.server)?.leaveAlone(read) ?? false;
  }

  /** Gives nothing if the read fails, since the writes before it may be just what it lacks. */
  async make(
    { after, call }: Omit<EarlyRead, "answered">,
    row: CallRecord,
    send: () => Promise<Answered>,
  ): Promise<Answered | undefined> {
    this.#run.calls.amend(row, { isEarly: true });
    const key = callKey(call.tool, call.args);
    const repeats = entryOf(this.#repeats, key, () => ({ reads: 0, firstMs: performance.now() }));
    repeats.reads++;
    const reading = send().then((answered) => {
      if (row.state === "done") this.add({ after, call, answered });
      return answered;
    });
    this.#inFlight.add(reading);
    try {
      const answered = await reading;
      return row.state === "done" ? answered : undefined;
    } catch (error) {
      if (row.state !== "failed" || call.signal.aborted) throw error;
      return undefined;
    } finally {
      this.#inFlight.delete(reading);
    }
  }

  add(read: EarlyRead): void {
    this.all.splice(this.all.findLastIndex(({ after }) => after <= read.after) + 1, 0, read);
  }

  /** Resolves when the reads that are on their way now have ended. */
  async ended(): Promise<void> {
    await Promise.allSettled(this.#inFlight);
  }

  onStageEnd(): void {
    this.#touched.clear();
    this.#unindexed = [];
  }

  /** Call it when the writes up to `number` are over, and before the next is sent. */
  placeUpTo(number: number): void {
    while ((this.all[this.#placed]?.after ?? Infinity) <= number)
      this.#run.calls.place(this.all[this.#placed++]!.answered.record);
  }
}
