// What a run knows of one server's records: what it has read, and what its writes have done to that since.
import { type CallRecord, isWrite } from "../../core/calls.ts";
import type { WriteFacts } from "../../core/plan.ts";
import type { Tool, ToolResult } from "../../core/source.ts";
import { attempt } from "../../platform/errors.ts";
import { type Json, type JsonObject, someLeaf, stringOf } from "../../platform/json.ts";
import { entryOf, grouped } from "../../platform/maps.ts";
import { factsOf } from "./facts.ts";
import type { Found } from "./found.ts";
import { History } from "./history.ts";
import { Kinds } from "./kinds.ts";
import { nameOf, type Read, Reads } from "./reads.ts";
import { type Item, itemsIn } from "./results.ts";
import { targetOf } from "./target.ts";
import { usageOf } from "./usage.ts";
import { isKnown, type KnownWrite, type Write, writeOf } from "./write.ts";

type RunFacts = { id: string; maxNesting: number; mask: (text: string) => string };
type Described = { facts: WriteFacts; found?: Found };

export class ServerRecords {
  readonly #run: RunFacts;
  readonly #tools: Map<string, Tool>;
  readonly #kinds: Kinds;
  readonly #reads: Reads;
  readonly #sent = new History();
  /** How many of the server's calls have been taken in, and how many of those were writes. */
  #size = 0;
  #writeCount = 0;
  #oldestRead: CallRecord | undefined;
  /** The records in fresh results, by the name of the argument that is their id, and then by `nameOf`. */
  readonly #fresh = new WeakMap<ToolResult, Map<string, Map<string, Item[]>>>();

  constructor(run: RunFacts, tools: readonly Tool[]) {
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
    for (; this.#size < calls.length && calls[this.#size]!.state !== "sent"; this.#size++) {
      if (isWrite(calls[this.#size]!)) this.#takeInWrite(calls, this.#size);
      else this.#takeInRead(calls[this.#size]!, this.#size);
    }
    const planned = new History();
    for (const row of calls.slice(this.#size).filter(isWrite)) this.#note(row, planned, calls.length, false);

    const creations = new Set<number>();
    return rows.map((row, index) => {
      const write = this.#writeOf(row);
      const isSure = (value: Json): boolean => !hasPlaceholder(value, row);
      const isOpen = write?.identifying.some(({ value }) => !isSure(value));
      const described =
        write && isKnown(write) && !isOpen ? this.#describe(write, row, planned) : { facts: {} };

      const at = calls.length + 1 + index;
      // A placeholder for an id may stand for any record, unless it comes from the making of a new one.
      if (!write || (isOpen && !row.needs?.every((id) => creations.has(id)))) planned.doubtAll(at);
      else planned.note(write, at, isSure);
      if (write?.usage.verb === "create") creations.add(row.id);
      return described;
    });
  }

  #takeInRead(row: CallRecord, at: number): void {
    const { arguments: args, result } = row;
    const tool = this.#tools.get(row.tool.name);
    if (!tool || row.state !== "done" || !args || !result) return;
    const usage = usageOf(tool, args);
    // A query that the script wrote may hold any records. With an alias, its keys no longer say what they hold.
    if (tool.partsOf && hasAlias(stringOf(args.query))) return;
    const target = usage.verb === "get" && !tool.partsOf ? targetOf(usage, this.#kinds) : undefined;
    const own = target?.rest.length === 0 ? target : undefined;
    const read: Read = { row, args, result, usage, own, at, writeCount: this.#writeCount };
    this.#reads.add(read, this.#itemsIn(read, result));
    this.#oldestRead ??= row;
  }

  #takeInWrite(calls: readonly CallRecord[], at: number): void {
    const row = calls[at]!;
    const { run, atMs = 0, ms = 0 } = row;
    this.#writeCount++;
    // A read that began before this write had ended may have missed it. Times are rounded to a millisecond.
    const ranBeside = (call?: CallRecord): boolean => call?.run === run && call.atMs! < atMs + ms - 1;
    let last = at;
    while (run === this.#run.id && ranBeside(calls[last + 1])) last++;
    this.#note(row, this.#sent, last + 0.5, row.state === "done" && last === at);
  }

  #note(row: CallRecord, history: History, at: number, isSure: boolean): void {
    const write = this.#writeOf(row);
    if (write) history.note(write, at, () => isSure);
    else history.doubtAll(at);
  }

  #writeOf({ tool: { name }, arguments: args }: CallRecord): Write | undefined {
    const tool = this.#tools.get(name);
    // The name of a tool that only sometimes writes, such as a raw query, says nothing of this call.
    if (!tool || !args || tool.effect === "read") return undefined;
    return writeOf(usageOf(tool, args), this.#kinds, this.#reads);
  }

  /** An error, or a result that is nested too deeply, has no records. */
  #itemsIn({ usage, own }: Read, result: ToolResult): Item[] {
    return attempt(() => itemsIn(usage, own, result, this.#run.maxNesting)) ?? [];
  }

  #describe(write: KnownWrite, row: CallRecord, planned: History): Described {
    const factsBy = factsOf(write, { sent: this.#sent, planned }, this.#run.mask);
    const factsIn = (fresh?: JsonObject): WriteFacts => ({
      ...factsBy(fresh),
      ...(row.placeholders && { isUnchanged: undefined }),
    });
    const { key, entry, target } = write;
    const { read, isListed, record } = entry;
    const found: Found = {
      row: read.row,
      tool: read.usage.tool,
      args: read.args,
      result: read.result,
      isListed,
      record,
      key,
      id: target.value,
      isWritten: this.#sent.hasTouched(write),
      findIn: (fresh) => this.#findIn(fresh, write),
      factsIn,
    };
    return { facts: factsIn(), found };
  }

  #findIn(result: ToolResult, { entry, target }: KnownWrite): JsonObject | undefined {
    if (entry.read.own) return this.#itemsIn(entry.read, result)[0]?.record;
    const byId = entryOf(this.#fresh, result, () => new Map<string, Map<string, Item[]>>());
    const items = entryOf(byId, target.id.name, () =>
      grouped(this.#itemsIn(entry.read, result).map((item) => [nameOf(item, target), item])),
    );
    return items.get(nameOf(entry, target))?.[0]?.record;
  }
}

/** Outside of arguments, a colon in a GraphQL query follows an alias. */
function hasAlias(query: string): boolean {
  return query.replaceAll(/\([^()]*\)/g, "").includes(":");
}

function hasPlaceholder(value: Json, { placeholders = [] }: CallRecord): boolean {
  return someLeaf(
    value,
    (leaf) => typeof leaf === "string" && placeholders.some((each) => leaf.includes(each)),
  );
}
