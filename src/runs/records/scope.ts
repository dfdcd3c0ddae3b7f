// Issue 3 of one repository is not issue 3 of another. These are the arguments that say where a record is kept.
import { parametersOf } from "./meaning.ts";
import type { Target } from "./target.ts";
import { type Argument, gives, isContainer, type Usage } from "./usage.ts";

/** Such an id means the same record everywhere. */
const UNIQUE_ID = /^[\da-f-]{24,}$/i;

/** The names of the arguments in which a write must agree with a read. `isField` tells the fields of the read's records. */
export function scopeOf(
  write: Usage,
  target: Target,
  read: Usage,
  isField: (name: string) => boolean,
): string[] {
  const inPath = (write.places ?? []).filter(({ after }) => after <= target.nouns.length);
  const isShared = (name: string): boolean =>
    [write, read].every((usage) => parametersOf(usage.tool).all.has(name) || gives(usage, name));
  // What the write sets may have been the read's filter, as a state often is.
  const mayBeScope = ({ name, words, value }: Argument): boolean =>
    !UNIQUE_ID.test(target.value) &&
    typeof value !== "object" &&
    !/\/|^(state|status)$/.test(name) &&
    !words.every((word) => target.rest.includes(word));

  const ofWrite = write.given
    .filter((each) => mayBeScope(each) && isContainer(each, write))
    .filter(({ name, isRequired }) => isRequired || isShared(name));
  const ofRead = read.given
    .filter((each) => mayBeScope(each) && isShared(each.name))
    .filter(
      (each) =>
        each.isRequired || isContainer(each, read) || (gives(write, each.name) && !isField(each.name)),
    );
  const names = new Set([...inPath, ...ofWrite, ...ofRead].map(({ name }) => name));
  names.delete(target.id.name);
  return [...names];
}
