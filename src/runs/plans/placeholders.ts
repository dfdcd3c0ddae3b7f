// In a call's arguments a placeholder is one whole string: a mark that holds the run's id, and then JSON. Python's
// `_placeholders` writes it. Filling one in gives exactly what Python would have given, or is an error.
import { CodemodeError } from "../../core/errors.ts";
import { fullName } from "../../core/source.ts";
import {
  digitsOf,
  exactJsonIn,
  isLongDecimal,
  isObject,
  isText,
  type Json,
  jsonIn,
  type JsonObject,
  mapText,
  someLeaf,
} from "../../platform/json.ts";
import type { Answered } from "../decide/call.ts";
import { unwrap } from "../dispatch/unwrap.ts";

/** A write's number, and the keys that lead into its result. */
type Reference = [write: number, ...path: (string | number)[]];
type Form = { value: Reference } | { text: (string | Reference)[] };

const ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\", "'": "\\'" };

export class Placeholders {
  readonly mark: string;
  readonly #answerTo: (write: number) => Answered | undefined;
  readonly #maxNesting: number;
  readonly #parsed = new Map<number, Json>();

  constructor(run: string, answerTo: (write: number) => Answered | undefined, maxNesting: number) {
    this.mark = `\uF8FFplan:${run}:`;
    this.#answerTo = answerTo;
    this.#maxNesting = maxNesting;
  }

  readonly isIn = (value: Json): boolean =>
    someLeaf(value, (leaf) => typeof leaf === "string" && leaf.startsWith(this.mark));

  /** Those of writes that have not been sent stay. */
  fill<Value extends Json>(value: Value): Value {
    if (!this.isIn(value)) return value;
    return mapText(value, (text) => {
      const form = this.#formOf(text);
      if (!form) return text;
      if ("value" in form) return this.#answerTo(form.value[0]) ? this.#valueAt(form.value) : text;
      const parts = form.text.map((part) =>
        typeof part === "string" || !this.#answerTo(part[0]) ? part : this.#textAt(part),
      );
      return parts.every((part) => typeof part === "string")
        ? parts.join("")
        : this.mark + JSON.stringify({ text: parts });
    });
  }

  /** The arguments as a person reads them, the placeholders among them, and their writes. `numberOf` gives a write's number in its stage. */
  show(
    args: JsonObject,
    numberOf: (write: number) => number,
  ): { arguments: JsonObject; placeholders: string[]; writes: number[] } {
    const writes: number[] = [];
    const placeholders: string[] = [];
    const nameOf = (part: string | Reference): string => {
      if (typeof part === "string") return part;
      const [write, ...path] = part;
      writes.push(write);
      const keys = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("");
      placeholders.push(`<${keys.replace(/^\./, "") || "result"} of #${numberOf(write)}>`);
      return placeholders.at(-1)!;
    };
    const shown = mapText(args, (text) => {
      const form = this.#formOf(text);
      return form ? ("value" in form ? [form.value] : form.text).map(nameOf).join("") : text;
    });
    return { arguments: shown, placeholders, writes };
  }

  #formOf(text: string): Form | undefined {
    if (!text.startsWith(this.mark)) return undefined;
    const form = jsonIn(text.slice(this.mark.length));
    const isReference = (part: Json | undefined): boolean =>
      Array.isArray(part) &&
      typeof part[0] === "number" &&
      part.every((key) => ["string", "number"].includes(typeof key));
    const parts =
      isObject(form) && Object.keys(form).length === 1 ? (form.text ?? [form.value ?? null]) : undefined;
    const isPart = (part: Json): boolean =>
      isReference(part) || (typeof part === "string" && "text" in Object(form));
    if (Array.isArray(parts) && parts.every(isPart)) return form as Form;
    throw new CodemodeError(
      "validation",
      "An argument holds a damaged placeholder, so the call was not sent.",
    );
  }

  #valueAt(reference: Reference): Json {
    const [write, ...path] = reference;
    let value: Json | undefined = this.#parsed.get(write);
    if (value === undefined) this.#parsed.set(write, (value = this.#parse(write)));
    for (const key of path) {
      const items: Json | undefined = isText(value) ? Array.from(value) : value;
      if (typeof key === "number") value = Array.isArray(items) ? items.at(key) : undefined;
      else value = isObject(items) && Object.hasOwn(items, key) ? items[key] : undefined;
      if (value === undefined) throw this.#unfit(reference, `has no ${JSON.stringify(key)}`);
    }
    return value;
  }

  #parse(write: number): Json {
    const { record, result } = this.#answerTo(write)!;
    const reply = unwrap(record.tool, result, this.#maxNesting);
    const { kind } = reply.result;
    const text = typeof reply.body === "string" ? reply.body : Buffer.from(reply.body).toString();
    const data = kind === "text" ? undefined : exactJsonIn(text);
    // Python reads these words as numbers, so the script would have got data and not text.
    if (data === undefined && kind === "json" && /\b(NaN|Infinity)\b/.test(text))
      throw this.#unfit([write], "holds a number that JSON cannot carry");
    if (data === undefined) return text;
    if (kind === "blocks") return Array.isArray(data) && data.length === 1 ? data[0]! : data;
    return data;
  }

  #textAt(reference: Reference): string {
    const repr = (value: Json): string => {
      if (value === null) return "None";
      if (typeof value === "boolean") return value ? "True" : "False";
      if (Array.isArray(value)) return `[${value.map(repr).join(", ")}]`;
      if (isObject(value)) {
        const pairs = Object.entries(value).map(([key, item]) => `${repr(key)}: ${repr(item)}`);
        return `{${pairs.join(", ")}}`;
      }
      return isText(value) ? quoted(value) : numberText(digitsOf(value) ?? String(value));
    };
    const value = this.#valueAt(reference);
    return isText(value) ? value : repr(value);
  }

  #unfit([write]: Reference, what: string): CodemodeError {
    const { id, tool } = this.#answerTo(write)!.record;
    const need = `It needs the result of call #${id} ${fullName(tool)}, which ${what}.`;
    return new CodemodeError("validation", `${need} Look at that result in the script before you use it.`);
  }
}

/** As Python's `repr` writes the number that it has read from these digits. */
function numberText(digits: string): string {
  if (!/[.e]/i.test(digits)) return String(BigInt(digits));
  return isLongDecimal(digits) ? digits : floatText(Number(digits));
}

/** As Python's `repr` writes a float. */
function floatText(number: number): string {
  const size = Math.abs(number);
  if (size === 0) return Object.is(number, -0) ? "-0.0" : "0.0";
  if (size < 1e-4 || size >= 1e16) return number.toExponential().replace(/(?<=e[+-])\d$/, "0$&");
  return Number.isInteger(number) ? `${number}.0` : String(number);
}

/** As Python's `repr` writes a str. */
function quoted(text: string): string {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text.replaceAll(/[\\']|(?! )[\p{C}\p{Z}]/gu, (character) => {
    const hex = character.codePointAt(0)!.toString(16);
    const [letter, digits] = hex.length <= 2 ? ["x", 2] : hex.length <= 4 ? ["u", 4] : ["U", 8];
    const numbered = letter + hex.padStart(digits, "0");
    return character === "'" && quote === '"' ? character : (ESCAPES[character] ?? `\\${numbered}`);
  });
  return quote + escaped + quote;
}
