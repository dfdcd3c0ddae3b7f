// Why a stage ended before its script did, in words for the user, and with advice for the model. Only numbers come
// from the sandbox, so a script cannot put words of its own here.
import type { CallRecord } from "../../core/calls.ts";
import { fullName } from "../../core/source.ts";
import { entryOf } from "../../platform/maps.ts";
import type { Call, CallScope, Place } from "../decide/call.ts";

const READ_FIRST = "read first and write after";
const ONE_GATHER = "make all the writes in one asyncio.gather(..., return_exceptions=True)";
const PASS_ON =
  "keep the results in a list and look at them after the last write, or pass them on to later writes unchanged";

/** In the sentence, `what` follows the line's number. TOOL stands for the call's tool, and WRITE for the write that was looked at. */
const CAUSES = {
  look: { what: "looks at the result of WRITE", advice: PASS_ON },
  passed: { what: "passes the result of a write to the read TOOL", advice: PASS_ON },
  read: { what: "reads TOOL, which may depend on these writes", advice: READ_FIRST },
  failedRead: { what: "reads TOOL, which failed without these writes", advice: READ_FIRST },
  calls: { what: "reads codemode.calls, which must list these writes", advice: "read codemode.calls last" },
  file: {
    what: "uses a file after a write that may touch it",
    advice: "finish with files before the first write that uses one",
  },
  toolFile: {
    what: "calls TOOL, which needs the files as they are after these writes",
    advice: "pass content in place of a file's path, or make such calls last",
  },
  try: {
    what: "calls TOOL inside try, so the script must see how that went",
    advice: `${ONE_GATHER}, in place of try around each`,
  },
  with: {
    what: "calls TOOL inside a with block that can act on a failure",
    advice: `${ONE_GATHER}, or outside that block`,
  },
  gather: {
    what: "calls TOOL while the script gathers failures, so it must see how that went",
    advice: `${ONE_GATHER}, with no semaphore and no create_task`,
  },
  eval: { what: "calls TOOL in a script that names eval or exec", advice: "do without eval and exec" },
  module: {
    what: "calls TOOL through an imported module or a function of an earlier run, which needs the real result",
    advice: "define that function in the script itself",
  },
  http: {
    what: "writes by an HTTP request, whose response the script needs",
    advice: "use the API's tools, or send all the requests in one asyncio.gather",
  },
  needed: { what: "calls TOOL, whose result the script needs at once", advice: "make that call last" },
  failure: { what: "has failed, and these writes include the script's clean-up", advice: "" },
};
const WATCHERS = ["try", "with", "gather", "eval", "module"] as const;

export interface StageEnd {
  cause: keyof typeof CAUSES;
  place: Place;
  tool?: CallRecord["tool"];
  /** The number of the write that the script looks at, among all that it has collected. */
  write?: number;
}

export function endBy(cause: StageEnd["cause"], { written, tool }: Call): StageEnd {
  return { cause, place: written, tool };
}

/** For a write whose outcome the script waits for. */
export function endByWatched(call: Call): StageEnd {
  const { isWatched, watcher, attachment } = call.written;
  if (!isWatched) return endBy("toolFile", call);
  return endBy(WATCHERS.find((each) => each === watcher) ?? (attachment ? "http" : "needed"), call);
}

/** What one run says of its stages. */
export class StageEnds {
  /** By cause: the last note that the model was to get, and the number of its stage. */
  readonly #noted = new Map<string, { note: string; why: string; stage: number }>();
  #stages = 0;
  readonly #scripts = new Map<number, string | undefined>();
  readonly #run: CallScope["run"];

  constructor({ run }: CallScope) {
    this.#run = run;
  }

  /**
   * Call it for each stage that is asked about. It gives the stage's `more`, and leaves a note for the model.
   * `numberOf` gives a write's number in that stage.
   */
  explain(end: StageEnd | undefined, numberOf: (write: number) => number): string | undefined {
    const stage = ++this.#stages;
    if (!end) return undefined;
    const { notes } = this.#run;
    const { what, advice } = CAUSES[end.cause];
    const words = { TOOL: end.tool ? fullName(end.tool) : "", WRITE: `write #${numberOf(end.write ?? 0)}` };
    const sentence = `${this.#nameOf(end.place)} ${what.replace(/TOOL|WRITE/, (name) => words[name as "TOOL"])}.`;
    if (end.cause === "failure") return `More writes may follow only in a retry. ${sentence}`;

    const earlier = this.#noted.get(end.cause);
    if (!earlier || !notes.has(earlier.note)) {
      const why = earlier ? sentence : `${sentence} For one prompt, ${advice}.`;
      const note = `More writes may follow. ${why}`;
      this.#noted.set(end.cause, { note, why, stage });
      notes.add(note);
    }
    return `More writes may follow. ${sentence}`;
  }

  /** Call it if the script has come to its end. By then it is known whether more writes followed. */
  onScriptEnd(): void {
    const { notes } = this.#run;
    for (const noted of this.#noted.values()) {
      if (notes.delete(noted.note) && noted.stage < this.#stages)
        notes.add(`More writes followed in a further plan. ${noted.why}`);
    }
  }

  #nameOf({ line, via }: Place): string {
    const startedBy = (id: number): string | undefined =>
      this.#run.calls.made.findLast((row) => row.id === id)?.script?.name;
    const saved = via === undefined ? undefined : entryOf(this.#scripts, via, startedBy);
    if (!line || !Number.isSafeInteger(line)) return saved ? `The saved script ${saved}` : "The script";
    return saved ? `Line ${line} of the saved script ${saved}` : `Line ${line}`;
  }
}
