// In a call's arguments a placeholder is one whole string: a mark that holds the run's id, and then JSON. Python's
// `as_argument` writes it. Filling one in gives exactly what Python would have given, or is an error.
import { CodemodeError } from "../../../core/errors.ts";
import { fullName } from "../../../core/source.ts";
import {
  digitsOf,
  exactJsonIn,
  isObject,
  isText,
  type Json,
  jsonIn,
  type JsonObject,
  mapText,
  ownValue,
  pathText,
  someLeaf,
} from "../../../platform/json.ts";
import type { Answered } from "../../decide/call.ts";
import { bodyText, unwrap } from "../../dispatch/unwrap.ts";
import type { Run } from "../../lifecycle/run.ts";
import type { PythonTexts } from "./python-texts.ts";

/** A write's number, and the keys that lead into its result. */
type Reference = [write: number, ...path: (string | number)[]];
type Form = { value: Reference } | { text: (string | Reference)[] };

const INTEGER = /^(0|-?[1-9]\d*)$/;

export class Placeholders {
  readonly mark: string;
  readonly #answerTo: (write: number) => Answered | undefined;
  readonly #run: Run;
  readonly #parsed = new Map<number, Json>();
  /** The texts that Python has written, by the JSON of their reference. */
  readonly #learned = new Map<string, string>();
  #python: Promise<PythonTexts> | undefined;

  /** `id` is that of the try whose script wrote the placeholders. */
  constructor(run: Run, answerTo: (write: number) => Answered | undefined, id = run.id) {
    this.mark = `\uF8FFplan:${id}:`;
    this.#answerTo = answerTo;
    this.#run = run;
  }

  readonly isIn = (value: Json): boolean =>
    someLeaf(value, (leaf) => typeof leaf === "string" && leaf.startsWith(this.mark));

  /** Call it before `fill`. It has Python write the texts that are neither strings nor integers. */
  async learn(value: Json): Promise<void> {
    const parts: (string | Reference)[][] = [];
    mapText(value, (text) => {
      const form = this.#formOf(text);
      if (form && "text" in form) parts.push(form.text);
    });
    for (const part of parts.flat()) {
      if (typeof part === "string") continue;
      const [write, ...path] = part;
      const answered = this.#answerTo(write);
      if (!answered || this.#textAt(part) !== undefined) continue;
      this.#python ??= import("./python-texts.ts").then(({ PythonTexts }) => new PythonTexts(this.#run));
      this.#learned.set(JSON.stringify(part), await (await this.#python).of(answered, path));
    }
  }

  close(): void {
    void this.#python?.then((python) => python.close());
  }

  /** Puts in the results of the writes that have been sent. The other placeholders stay. */
  fill<Value extends Json>(value: Value): Value {
    if (!this.isIn(value)) return value;
    return mapText(value, (text) => {
      const form = this.#formOf(text);
      if (!form) return text;
      if ("value" in form) return this.#answerTo(form.value[0]) ? this.#valueAt(form.value) : text;
      const parts = form.text.map((part) => (typeof part === "string" ? part : (this.#textAt(part) ?? part)));
      return parts.every((part) => typeof part === "string")
        ? parts.join("")
        : this.mark + JSON.stringify({ text: parts });
    });
  }

  /**
   * The arguments as a person reads them, the placeholders among them, and their writes. `numberOf` gives a write's
   * number in its stage.
   */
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
      placeholders.push(`<${pathText(path) || "result"} of #${numberOf(write)}>`);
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
    if (isForm(form)) return form;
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
      else value = isObject(items) ? ownValue(items, key) : undefined;
      if (value === undefined) throw this.#unfit(reference, `has no ${JSON.stringify(key)}`);
    }
    return value;
  }

  #parse(write: number): Json {
    const { record, result } = this.#answerTo(write)!;
    const reply = unwrap(record.tool, result, this.#run.generation.settings.maxNesting);
    const { kind } = reply.result;
    const text = bodyText(reply);
    const data = kind === "text" ? undefined : exactJsonIn(text);
    // Python reads these words as numbers, so the script would have got data and not text.
    if (data === undefined && kind === "json" && /\b(NaN|Infinity)\b/.test(text))
      throw this.#unfit([write], "holds a number that JSON cannot carry");
    if (data === undefined) return text;
    if (kind === "blocks") return Array.isArray(data) && data.length === 1 ? data[0]! : data;
    return data;
  }

  /** Undefined until its write has been sent and, where only Python can write the text, `learn` has asked it. */
  #textAt(reference: Reference): string | undefined {
    if (!this.#answerTo(reference[0])) return undefined;
    const value = this.#valueAt(reference);
    if (isText(value)) return value;
    const digits = digitsOf(value) ?? (typeof value === "object" ? "" : String(value));
    return INTEGER.test(digits) ? digits : this.#learned.get(JSON.stringify(reference));
  }

  #unfit([write]: Reference, what: string): CodemodeError {
    const { id, tool } = this.#answerTo(write)!.record;
    const need = `It needs the result of call #${id} ${fullName(tool)}, which ${what}.`;
    return new CodemodeError("validation", `${need} Look at that result in the script before you use it.`);
  }
}

function isForm(form: Json | undefined): form is Form {
  if (!isObject(form) || Object.keys(form).length !== 1) return false;
  if (Array.isArray(form.text)) return form.text.every((part) => isText(part) || isReference(part));
  return isReference(form.value);
}

function isReference(part: Json | undefined): boolean {
  if (!Array.isArray(part) || typeof part[0] !== "number") return false;
  return part.every((key) => typeof key === "string" || typeof key === "number");
}
