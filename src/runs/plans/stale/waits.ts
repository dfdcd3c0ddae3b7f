// A record can be edited while a question waits, although it has been checked already, or the run has written to it so
// that the script's read no longer says what to expect. Such a record is read just before the wait and again after it.
// The run sends nothing in between, so whatever differs is not its own doing.
import type { JsonObject } from "../../../platform/json.ts";
import { grouped } from "../../../platform/maps.ts";
import type { Found } from "../../records/found.ts";
import { listKey, type Lists, type Search } from "./lists.ts";
import type { Rereader } from "./reread.ts";

/** Records that one read, or the pages of one list, gave before a wait, and what they give after it. */
export interface Waited extends Search {
  was: Map<Found, JsonObject>;
}

export class Waits {
  /** By the records' keys. `record` is missing where it could not be read, which leaves nothing to compare. */
  readonly #held = new Map<string, { found: Found; record: JsonObject | undefined }>();
  readonly #rereader: Rereader;
  readonly #lists: Lists;

  constructor(rereader: Rereader, lists: Lists) {
    this.#rereader = rereader;
    this.#lists = lists;
  }

  get isHolding(): boolean {
    return this.#held.size > 0;
  }

  /** The record as it was when the wait began. */
  recordOf({ key }: Found): JsonObject | undefined {
    return this.#held.get(key)?.record;
  }

  /** Call it before a wait. A record that is still held from an earlier wait stays as it was then. */
  async hold(records: Found[], signal: AbortSignal): Promise<void> {
    const wanted = records.filter((found) => !this.#held.has(found.key) && this.#rereader.canRepeat(found));
    for (const group of byRead(wanted)) {
      const { now } = await this.#read(group, signal);
      for (const found of group) this.#held.set(found.key, { found, record: now.get(found) });
    }
  }

  /** Call it after the wait. It reads the held records that are still wanted, and holds none from then on. */
  async release(isWanted: (found: Found) => boolean, signal: AbortSignal): Promise<Waited[]> {
    const held = new Map<Found, JsonObject>();
    for (const { found, record } of this.#held.values())
      if (record && isWanted(found)) held.set(found, record);
    this.#held.clear();
    const waited: Waited[] = [];
    for (const group of byRead([...held.keys()])) {
      const was = new Map(group.map((found) => [found, held.get(found)!]));
      waited.push({ was, ...(await this.#read(group, signal)) });
    }
    return waited;
  }

  async #read(group: Found[], signal: AbortSignal): Promise<Search> {
    const found = group[0]!;
    if (found.isListed) return this.#lists.search(group, (page) => this.#rereader.again(page, signal));
    const reread = await this.#rereader.again(found, signal);
    if (!reread.result) return { now: new Map(), failure: reread };
    const record = found.findIn(reread.result);
    return { now: new Map(record ? [[found, record]] : []) };
  }
}

/** The records of one list are read together. */
function byRead(records: Found[]): Found[][] {
  const keyOf = (found: Found): string => (found.isListed ? listKey(found.tool, found.args) : found.key);
  return [...grouped(records.map((found) => [keyOf(found), found])).values()];
}
