// Finds the records that a stage changes in their list as it is now.
import { type CallRecord, isWrite } from "../../../core/calls.ts";
import { fullName, type ToolResult } from "../../../core/source.ts";
import { isObject, type Json, type JsonObject, stringifyJson } from "../../../platform/json.ts";
import { entryOf } from "../../../platform/maps.ts";
import type { RunCalls } from "../../lifecycle/run-calls.ts";
import type { Found } from "../../records/found.ts";
import { PAGING } from "../../records/words.ts";
import type { Read, Reread } from "./reread.ts";

type Page = Omit<Read, "result">;

export interface Search {
  /** The records as they are now. One that is on none of the pages is left out. */
  now: Map<Found, JsonObject>;
  /** The last page that could not be read. */
  failure?: Exclude<Reread, { result: object }>;
}

/** Equal for the pages of one list. */
export function listKey(tool: CallRecord["tool"], args: JsonObject): string {
  const withoutPaging = (value: Json): Json => {
    if (!isObject(value)) return value;
    const entries = Object.entries(value).filter(([key]) => !PAGING.test(key));
    return entries.map(([key, item]) => [key, withoutPaging(item)]);
  };
  return stringifyJson([fullName(tool), withoutPaging(args)]);
}

export class Lists {
  /** The pages that the script has read, by `listKey`. */
  readonly #pages = new Map<string, { row: CallRecord; args: JsonObject }[]>();
  #indexed = 0;
  readonly #calls: RunCalls;

  constructor(calls: RunCalls) {
    this.#calls = calls;
  }

  /** The pages of the record's list that the script has read. */
  pagesOf({ tool, args }: Found): Page[] {
    const { inTime } = this.#calls;
    while (this.#indexed < inTime.length) this.#add(inTime[this.#indexed++]!);
    const pages = this.#pages.get(listKey(tool, args)) ?? [];
    return pages.filter(({ row }) => row.state === "done").map((page) => ({ ...page, tool }));
  }

  /**
   * Items move between pages, so all may have to be read. Those that held the records come first, which spares a stage
   * of one write most of the list.
   */
  async search(wanted: Found[], again: (page: Page) => Promise<Reread>): Promise<Search> {
    const search: Search = { now: new Map() };
    const fresh = new Map<string, ToolResult | undefined>();
    const look = (found: Found, result: ToolResult | undefined): void => {
      const record = result && !search.now.has(found) && found.findIn(result);
      if (record) search.now.set(found, record);
    };
    const read = async (page: Page): Promise<ToolResult | undefined> => {
      const key = stringifyJson(page.args);
      if (fresh.has(key)) return fresh.get(key);
      const reread = await again(page);
      if (!reread.result) search.failure = reread;
      fresh.set(key, reread.result);
      return reread.result;
    };
    for (const found of wanted) look(found, await read(found));
    let missing = wanted.filter((found) => !search.now.has(found));
    const own = new Map(wanted.map((found) => [found.row, found]));
    for (const page of missing.length > 0 ? [...own.values(), ...this.pagesOf(wanted[0]!)] : []) {
      const result = await read(page);
      for (const found of missing) look(found, result);
      missing = missing.filter((found) => !search.now.has(found));
      if (missing.length === 0) break;
    }
    return search;
  }

  #add(row: CallRecord): void {
    const { tool, arguments: args } = row;
    if (args && !isWrite(row)) entryOf(this.#pages, listKey(tool, args), () => []).push({ row, args });
  }
}
