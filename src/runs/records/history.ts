// What writes have done to records since they were read. A time is a place among the calls to one server.
import type { Json } from "../../platform/json.ts";
import { entryOf } from "../../platform/maps.ts";
import { wordsOf } from "./words.ts";

/** In place of a field's words: any field. */
export const ALL = "*";

export class History {
  readonly #values = new Map<string, Map<string, { at: number; value: Json }>>();
  /** By subject and word, when a write last may have changed a field of that name. */
  readonly #doubts = new Map<string, Map<string, number>>();

  set(record: string, field: string, value: Json, at: number): void {
    entryOf(this.#values, record, () => new Map()).set(field, { at, value });
  }

  /** A subject is a record's key, an id that may be any record's, or `ALL`. */
  doubt(subject: string, words: string[], at: number): void {
    const doubts = entryOf(this.#doubts, subject, () => new Map<string, number>());
    for (const word of words) doubts.set(word, Math.max(at, doubts.get(word) ?? at));
  }

  lastSet(record: string, field: string, since: number): { at: number; value: Json } | undefined {
    const last = this.#values.get(record)?.get(field);
    return last && last.at > since ? last : undefined;
  }

  isInDoubt(subjects: string[], field: string, since: number): boolean {
    return subjects.some((subject) => {
      const doubts = this.#doubts.get(subject);
      const isLater = (word: string): boolean => (doubts?.get(word) ?? -1) > since;
      return doubts && (isLater(ALL) || wordsOf(field).every(isLater));
    });
  }
}
