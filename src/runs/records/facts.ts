// What the user is told of a write whose record the run has read.
import type { WriteFacts } from "../../core/plan.ts";
import type { Json, JsonObject } from "../../platform/json.ts";
import { sizeOf } from "../callers/journal.ts";
import { areEqual, fieldFor, nested, shownOf } from "./fields.ts";
import type { History } from "./history.ts";
import { labelOf } from "./label.ts";
import { fieldsOf } from "./results.ts";
import type { Argument } from "./usage.ts";
import { looksSecret } from "./words.ts";
import { type KnownWrite, omittedBy } from "./write.ts";

/** A larger old value is left out, since it would be stored with its row and nobody would read it. */
const MAX_OLD_BYTES = 100_000;

/** The writes that were sent, and those that come before this one in its plan. */
type Earlier = { sent: History; planned: History };

/** An argument, and what its field holds before the write. `isPlanned` says that an earlier write of the plan sets that. */
type Old = { argument: Argument; value: Json; isPlanned: boolean };

/** Gives the facts by what the run knows, or by the record as it has just been read again. */
export function factsOf(
  write: KnownWrite,
  earlier: Earlier,
  mask: (text: string) => string,
): (fresh?: JsonObject) => WriteFacts {
  const { entry, target, identifying, sets = [] } = write;
  const known = oldValuesOf(write, earlier);
  const fields = new Map(fieldsOf(entry.record));
  for (const [name, value] of fields) fields.set(name, earlier.sent.lastSet(write, name)?.value ?? value);
  const label = labelOf(fields, entry.nouns.at(-1), target.value, mask);

  return (fresh) => {
    const old: [Argument["path"], Json][] = [];
    let unchanged = 0;
    for (const { argument, isPlanned, value: last } of known) {
      const value = fresh && !isPlanned ? fieldFor(argument, { ...entry, record: fresh })?.value : last;
      const shown = value === undefined ? undefined : shownOf(value, argument.value);
      if (shown === undefined) continue;
      if (sizeOf(shown) <= MAX_OLD_BYTES) old.push([argument.path, shown]);
      // The user may skip the earlier write that this one would repeat.
      if (!isPlanned && areEqual(value!, argument.value)) unchanged++;
    }
    const isUnchanged = unchanged > 0 && unchanged === sets.length && omittedBy(write).length === 0;
    return {
      identifiedBy: [...new Set(identifying.map(({ path }) => path[0] as string))],
      label: fresh ? labelOf(fieldsOf(fresh), entry.nouns.at(-1), target.value, mask) : label,
      before: old.length > 0 ? nested(old) : undefined,
      isUnchanged: isUnchanged || undefined,
    };
  };
}

function oldValuesOf(write: KnownWrite, { sent, planned }: Earlier): Old[] {
  const { entry, target, sets = [] } = write;
  const holdsSecret = [...target.nouns, target.value].some(looksSecret);
  return sets.flatMap(({ argument, field }) => {
    if (!field || looksSecret(field.name) || (holdsSecret && /^(value|data|content)$/.test(field.name)))
      return [];
    const byPlan = planned.lastSet(write, field.name);
    const { value, at } = byPlan ??
      sent.lastSet(write, field.name) ?? { value: field.value, at: entry.read.at };
    if (sent.isInDoubt(write, field.words, at) || planned.isInDoubt(write, field.words, at)) return [];
    return [{ argument, value, isPlanned: byPlan !== undefined }];
  });
}
