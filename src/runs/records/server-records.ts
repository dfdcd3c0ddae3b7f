// What a run knows of one server's records: what it has read, and what its writes have done to that since.
import { type CallRecord, isWrite } from "../../core/calls.ts";
import type { WriteFacts } from "../../core/plan.ts";
import type { Tool, ToolResult } from "../../core/source.ts";
import { attempt } from "../../platform/errors.ts";
import { type Json, type JsonObject, someLeaf } from "../../platform/json.ts";
import { entryOf, grouped } from "../../platform/maps.ts";
import { sizeOf } from "../callers/journal.ts";
import type { Run } from "../lifecycle/run.ts";
import { areEqual, nested, shownOf } from "./fields.ts";
import type { Found } from "./found.ts";
import { ALL, History } from "./history.ts";
import { Kinds } from "./kinds.ts";
import { labelOf } from "./label.ts";
import { nameOf, type Read, Reads } from "./reads.ts";
import { fieldsOf, type Item, itemsIn } from "./results.ts";
import { targetOf } from "./target.ts";
import { type Argument, usageOf } from "./usage.ts";
import { looksSecret } from "./words.ts";
import { note, omittedBy, subjectsOf, type Write, writeOf } from "./write.ts";

type Known = Write & Required<Pick<Write, "key" | "entry" | "target">>;
export type Described = { facts: WriteFacts; found?: Found };

/** An old value is stored with its row, and shown. Past this size it would serve neither. */
const MAX_OLD_BYTES = 100_000;

export class ServerRecords {
  readonly #run: Run;
  readonly #tools: Map<string, Tool>;
  readonly #kinds: Kinds;
  readonly #reads: Reads;
  readonly #sent = new History();
  /** How many of the server's calls have been taken in, and how many of those were writes. */
  #size = 0;
  #writeCount = 0;
  #oldestRead: CallRecord | undefined;
  readonly #fresh = new WeakMap<ToolResult, Map<string, Map<string, Item[]>>>();

  constructor(run: Run, tools: readonly Tool[]) {
    this.#run = run;
    this.#tools = new Map(tools.map((tool) => [tool.name, tool]));
    this.#kinds = new Kinds(tools);
    this.#reads = new Reads(this.#kinds);
  }

  /** Set once the journal has dropped a result whose records are still held here. */
  get holdsTooMuch(): boolean {
    return this.#oldestRead !== undefined && !this.#oldestRead.result;
  }

  /** `calls` are all that the run has made to this server. `rows` are writes that would follow them, in order. */
  describe(calls: readonly CallRecord[], rows: readonly CallRecord[]): Described[] {
    // What comes after a call that is still on its way is taken in next time.
    while (this.#size < calls.length && calls[this.#size]!.state !== "sent")
      this.#takeIn(calls, this.#size++);
    const planned = new History();
    for (const row of calls.slice(this.#size).filter(isWrite)) this.#note(row, planned, calls.length, false);

    const creations = new Set<number>();
    return rows.map((row, index) => {
      const at = calls.length + 1 + index;
      const isKnown = (value: Json): boolean =>
        !someLeaf(
          value,
          (leaf) => typeof leaf === "string" && !!row.placeholders?.some((each) => leaf.includes(each)),
        );
      const write = this.#writeOf(row);
      if (write?.usage.verb === "create") creations.add(row.id);
      const isOpen = write?.target && !write.identifying.every(({ value }) => isKnown(value));
      const described =
        write?.entry && !isOpen ? this.#describe(write as Known, row, planned) : { facts: {} };
      // A placeholder for an id may stand for any record, unless it comes from the making of a new one.
      if (!write || (isOpen && !row.needs?.every((id) => creations.has(id)))) planned.doubt(ALL, [ALL], at);
      else note(write, planned, at, isKnown);
      return described;
    });
  }

  #takeIn(calls: readonly CallRecord[], at: number): void {
    const row = calls[at]!;
    if (isWrite(row)) {
      this.#writeCount++;
      // A read that began before this write had ended may have missed it.
      let last = at;
      const endMs = row.run === this.#run.id ? (row.atMs ?? 0) + (row.ms ?? 0) - 1 : -1;
      while (calls[last + 1]?.run === row.run && calls[last + 1]!.atMs! < endMs) last++;
      return this.#note(row, this.#sent, last + 0.5, row.state === "done" && last === at);
    }
    const tool = this.#tools.get(row.tool.name);
    if (!tool || row.state !== "done" || !row.arguments || !row.result) return;
    const usage = usageOf(tool, row.arguments);
    const target = usage.verb === "get" ? targetOf(usage, this.#kinds) : undefined;
    const own = target?.rest.length === 0 ? target : undefined;
    const read: Read = {
      row,
      args: row.arguments,
      result: row.result,
      usage,
      own,
      at,
      writeCount: this.#writeCount,
    };
    this.#reads.add(read, this.#itemsIn(read, row.result));
    this.#oldestRead ??= row;
  }

  #note(row: CallRecord, history: History, at: number, isSure: boolean): void {
    const write = this.#writeOf(row);
    if (write) note(write, history, at, () => isSure);
    else history.doubt(ALL, [ALL], at);
  }

  #writeOf({ tool: { name }, arguments: args }: CallRecord): Write | undefined {
    const tool = this.#tools.get(name);
    // The name of a tool whose calls differ, such as a raw query, says nothing of this call.
    if (!tool || !args || tool.effect === "read") return undefined;
    return writeOf(usageOf(tool, args), this.#kinds, this.#reads);
  }

  #itemsIn({ usage, own }: Read, result: ToolResult): Item[] {
    return attempt(() => itemsIn(usage, own, result, this.#run.generation.settings.maxNesting)) ?? [];
  }

  #describe(write: Known, row: CallRecord, planned: History): Described {
    const { key, entry, target, identifying, sets = [] } = write;
    const subjects = subjectsOf(write);
    const isSecret = [...target.nouns, target.value].some(looksSecret);
    const old: [Argument["path"], Json][] = [];
    let unchanged = 0;
    for (const { argument, field } of sets) {
      if (!field || looksSecret(field.name) || (isSecret && /^(value|data|content)$/.test(field.name)))
        continue;
      const byPlan = planned.lastSet(key, field.name, entry.read.at);
      const { at, value } = byPlan ??
        this.#sent.lastSet(key, field.name, entry.read.at) ?? { ...field, at: entry.read.at };
      const name = String(argument.path.at(-1)).replace(/^new(?=[_A-Z])/, "");
      if ([this.#sent, planned].some((history) => history.isInDoubt(subjects, name, at))) continue;
      const shown = shownOf(value, argument.value);
      if (shown !== undefined && sizeOf(shown) <= MAX_OLD_BYTES) old.push([argument.path, shown]);
      // The user may skip the earlier write that this one would repeat.
      if (!byPlan && shown !== undefined && areEqual(value, argument.value)) unchanged++;
    }
    const isUnchanged =
      unchanged > 0 && unchanged === sets.length && !row.placeholders && omittedBy(write).length === 0;
    const now = Array.from(fieldsOf(entry.record), ([name, value]): [string, Json] => [
      name,
      this.#sent.lastSet(key, name, entry.read.at)?.value ?? value,
    ]);
    const facts: WriteFacts = {
      identifiedBy: [...new Set(identifying.map(({ path }) => path[0] as string))],
      label: labelOf(new Map(now), entry.nouns.at(-1), target.value, this.#run.mask),
      before: old.length > 0 ? nested(old) : undefined,
      isUnchanged: isUnchanged || undefined,
    };
    return { facts, found: this.#foundOf(write) };
  }

  #foundOf({ key, entry, target }: Known): Found {
    const { read, record, isListed } = entry;
    const nameIn = (item: Item): string => (read.own ? "" : nameOf(item, target));
    const findIn = (result: ToolResult): JsonObject | undefined => {
      const byId = entryOf(this.#fresh, result, () => new Map<string, Map<string, Item[]>>());
      const items = entryOf(byId, target.id.name, () =>
        grouped(this.#itemsIn(read, result).map((item) => [nameIn(item), item])),
      );
      return items.get(nameIn(entry))?.[0]?.record;
    };
    return {
      read: read.row,
      tool: read.usage.tool,
      args: read.args,
      result: read.result,
      isListed,
      record,
      key,
      findIn,
    };
  }
}
