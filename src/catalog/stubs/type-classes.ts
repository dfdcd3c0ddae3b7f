import { type Json, stringOf } from "../../platform/json.ts";
import { pythonName, snakeCase } from "../names.ts";
import { literalText } from "../type-text.ts";
import type { Field, PythonType, RecordType } from "../types.ts";
import { block, claim, docstring, indented, type Scope, scopeOf } from "./python-text.ts";

/** The end of a name that grows with each level of nesting. */
const CLASS_NAME_CHARS = 60;
/** Keys that are also methods of a dict or a coroutine, so that an attribute may be either. */
const METHODS = new Set(
  "clear copy fromkeys get items keys pop popitem setdefault update values close send throw".split(" "),
);

/** Writes the annotations of one stub module, and the classes that its records need. */
export class TypeClasses {
  readonly #taken = new Set<string>();
  readonly #names = new Map<RecordType, string>();
  /** Records are written later, so that a long chain of them takes no stack. */
  readonly #unwritten: (() => string[])[] = [];

  /** The type of an argument. `hint` names the class, if it takes one. */
  input(type: PythonType, hint: string, scope: Scope): string {
    switch (type.kind) {
      case "literal":
        return literalType(type.values, scope);
      case "list":
        return `${scope("Items")}[${this.input(type.item, hint, scope)}]`;
      case "dict": {
        const isScalar = ["str", "int", "float", "bool"].includes(type.value.kind);
        return `${scope("Mapping")}[${scope("str")}, ${scope(isScalar ? type.value.kind : "Any")}]`;
      }
      case "union":
        return [...new Set(type.options.map((option) => this.input(option, hint, scope)))].join(" | ");
      case "record":
        return this.#name(type, hint, "Input", (name) => this.#typedDict(name, type, hint));
      default:
        return scope(type.kind);
    }
  }

  /** The type of a call, which is the same with and without `await`. */
  call(type: PythonType, hint: string, scope: Scope): string {
    if (type.kind !== "record") return scope("Any");
    return this.#name(type, hint, "Result", (name) =>
      this.#record(name, `Record, Pending[${name}]`, type, hint),
    );
  }

  /** The classes behind every annotation so far. */
  definitions(): string[][] {
    const definitions: string[][] = [];
    for (const write of this.#unwritten) definitions.push(write());
    return definitions;
  }

  #output(type: PythonType, hint: string, scope: Scope): string {
    switch (type.kind) {
      case "float":
        return scope("Number");
      case "literal":
        return scope(type.values.every((value) => typeof value === "string") ? "str" : "Any");
      case "list":
        return `${scope("list")}[${this.#output(type.item, hint, scope)}]`;
      case "dict":
        return scope("Any");
      case "union": {
        // A script may well know which alternative it gets.
        const [only, ...others] = type.options.filter((option) => option.kind !== "None");
        return only && others.length === 0 ? `${this.#output(only, hint, scope)} | None` : scope("Any");
      }
      case "record":
        return this.#name(type, hint, "Result", (name) => this.#record(name, "Record", type, hint));
      default:
        return scope(type.kind);
    }
  }

  #name(record: RecordType, hint: string, suffix: string, write: (name: string) => string[]): string {
    const known = this.#names.get(record);
    if (known) return known;
    const words = snakeCase(hint).replaceAll(/\W/g, "").slice(-CLASS_NAME_CHARS);
    const pascalCase = words.replaceAll(/(?:^|_+)(.?)/g, (_match, first: string) => first.toUpperCase());
    const name = claim(this.#taken, `_${pascalCase}`, suffix);
    this.#names.set(record, name);
    this.#unwritten.push(() => write(name));
    return name;
  }

  /** In the functional form, which takes any key. */
  #typedDict(name: string, { fields, rest }: RecordType, hint: string): string[] {
    const entries = fields.map(({ key, type, required }) => {
      const text = this.input(type, `${hint}_${key}`, scopeOf([]));
      return `${literalText(key)}: ${required ? text : `NotRequired[${text}]`},`;
    });
    return [`${name} = TypedDict("${name}", {`, ...indented(entries), rest ? "}, extra_items=Any)" : "})"];
  }

  #record(name: string, bases: string, { fields, rest }: RecordType, hint: string): string[] {
    const attributes = fields.filter(({ key }) => pythonName(key) === key && !key.startsWith("__"));
    const scope = scopeOf(attributes.map(({ key }) => key));
    const typeOf = ({ key, type }: Field): string => this.#output(type, `${hint}_${key}`, scope);
    const getItem = (key: string, type: string): string[] => [
      `@${scope("overload")}`,
      `def __getitem__(self, key: ${key}, /) -> ${type}: ...`,
    ];
    return block(`class ${name}(${bases})`, [
      ...attributes.flatMap((field) => [
        `${field.key}: ${METHODS.has(field.key) ? scope("Any") : typeOf(field)}`,
        ...docstring(stringOf(field.schema.description)),
      ]),
      ...fields.flatMap((field) => getItem(literalType([field.key], scope), typeOf(field))),
      ...getItem(scope("str"), scope("Any")),
      ...(rest ? [`def __getattr__(self, key: ${scope("str")}, /) -> ${scope("Any")}: ...`] : []),
    ]);
  }
}

function literalType(values: Json[], scope: Scope): string {
  // Python has no literal type for a float, a list or a dict.
  const fits = (value: Json): boolean =>
    typeof value === "number" ? Number.isSafeInteger(value) : typeof value !== "object";
  return values.every(fits) ? `${scope("Literal")}[${values.map(literalText).join(", ")}]` : scope("Any");
}
