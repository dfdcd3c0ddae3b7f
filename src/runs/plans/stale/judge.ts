// Says which changes to a result matter to a plan.
import { type CallRecord, isWrite, wasSent } from "../../../core/calls.ts";
import { fullName, type Tool } from "../../../core/source.ts";
import { isText, type Json, stringifyJson } from "../../../platform/json.ts";
import { entryOf } from "../../../platform/maps.ts";
import { clip } from "../../../platform/text.ts";
import type { Run } from "../../lifecycle/run.ts";
import { type Difference, differences, isNamedBy, nameOf } from "./compare.ts";
import type { Read } from "./reread.ts";
import type { StaleNote } from "./words.ts";

const TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/;
const NAME_CHARS = 60;

export class Judge {
  /** By tool, the fields that the user has chosen to ignore. */
  readonly #ignored = new Map<string, Set<string>>();
  readonly #run: Run;
  readonly #note: StaleNote;
  #words: Set<string> | undefined;

  constructor(run: Run, note: StaleNote) {
    this.#run = run;
    this.#note = note;
  }

  /** The differences that pause a plan. The reply mentions the others. */
  changes({ row, tool }: Pick<Read, "row" | "tool">, was: Json, now: Json): Difference[] {
    return differences(was, now).filter((difference) => {
      const isIgnored =
        this.#ignored.get(fullName(tool))?.has(nameOf(difference)) ||
        tool.volatile?.some((name) => isNamedBy(name, difference)) ||
        this.#isSideEffect(difference, row);
      if (isIgnored) this.#note.passOver(clip(this.#run.mask(nameOf(difference)), NAME_CHARS));
      return !isIgnored;
    });
  }

  ignore(tool: Tool, changes: Difference[]): void {
    const ignored = entryOf(this.#ignored, fullName(tool), () => new Set());
    for (const change of changes) ignored.add(nameOf(change));
  }

  /** Whether the job has sent a write to the server of this read since it was made. */
  hasWrittenSince({ tool, order = 0 }: CallRecord): boolean {
    const isLater = (row: CallRecord): boolean =>
      row.tool.server === tool.server && isWrite(row) && wasSent(row) && (row.order ?? 0) > order;
    const { inTime, earlier } = this.#run.calls;
    return inTime.findLast(isLater) !== undefined || earlier.some(isLater);
  }

  /**
   * Closing one issue changes the counters and the time of its milestone, which each other issue carries along. Those
   * are no fields of the other issue, so they matter only to a script that names them.
   */
  #isSideEffect({ path, was, now, nestedIn }: Difference, read: CallRecord): boolean {
    const isTime = (value: Json | undefined): boolean => isText(value) && TIME.test(value);
    const areCounts = Number.isInteger(was) && Number.isInteger(now);
    if (nestedIn === undefined || !(areCounts || (isTime(now) && (was === null || isTime(was)))))
      return false;
    const field = path.findLast((step) => typeof step === "string") ?? "";
    return !(this.#isNamed(nestedIn) && this.#isNamed(field)) && this.hasWrittenSince(read);
  }

  /** Whether the script, or a saved script that it has started, has the words of this key. */
  #isNamed(key: string): boolean {
    if (!this.#words) {
      const { spec, calls, generation } = this.#run;
      const { name } = generation.registry.sourceWith("scripts") ?? {};
      const saved = calls.made
        .filter(({ tool }) => tool.server === name)
        .map(({ result }) => result?.content);
      this.#words = new Set(wordsIn(spec.code + stringifyJson(saved)));
    }
    return wordsIn(key).every((word) => this.#words!.has(word));
  }
}

function wordsIn(text: string): string[] {
  return text.match(/[\p{L}\p{N}_]+/gu) ?? [];
}
