import type { ValidateFunction } from "ajv";
import { messageOf } from "../platform/errors.ts";
import { type Json, type JsonObject, withRoundedDecimals } from "../platform/json.ts";
import { clip } from "../platform/text.ts";
import { compile } from "./dialects.ts";
import { Patterns } from "./patterns.ts";
import { type Problem, problemsOf } from "./problems.ts";
import { isTooLarge, pruned } from "./prune.ts";
import { tidy, withPlainNumbers } from "./tidy.ts";
import { timeBoxed } from "./time-box.ts";
import type { Wording } from "./wording.ts";

/** How long one check may hold up the gateway. */
const CHECK_LIMIT_MS = 100;

/** Checks values against an upstream's schema. What it cannot check passes, and `gap` says so. */
export class Validator {
  readonly #schema: JsonObject;
  readonly #patterns = new Patterns();
  readonly #isLarge: boolean;
  #maySpin = false;
  #failure: string | undefined;
  /** Stops at the first error. */
  #quick: ValidateFunction | undefined;
  /** Finds them all, and is compiled when a value first fails. */
  #thorough: ValidateFunction | undefined;

  constructor(schema: JsonObject) {
    this.#schema = schema;
    this.#isLarge = isTooLarge(schema);
    try {
      if (!this.#isLarge) this.#quick = this.#compile(false);
    } catch (error) {
      this.#giveUp(`its schema does not compile (${clip(messageOf(error), 160)})`);
    }
  }

  /** What is not validated, and why. */
  get gap(): string | undefined {
    if (this.#failure) return `Unvalidated: ${this.#failure}.`;
    const skipped = [...this.#patterns.skipped].map((pattern) => clip(pattern, 80));
    if (skipped.length === 0) return undefined;
    return clip(`Unvalidated patterns (unreadable or too slow): ${skipped.join("  ")}`, 300);
  }

  check(given: Json, wording: Wording): readonly Problem[] {
    const value = withRoundedDecimals(given);
    if (this.#isLarge) return this.#checkPart(value, wording);
    const quick = this.#quick;
    if (!quick || this.#passes(quick, value)) return [];
    const plain = withPlainNumbers(value);
    if (this.#passes(quick, plain)) return [];

    const thorough = (this.#thorough ??= this.#compile(true));
    const isComplete = timeBoxed(() => thorough(plain), CHECK_LIMIT_MS) === false;
    const problems = problemsOf(isComplete ? thorough.errors : quick.errors, value, wording);
    // The errors hold on to the value.
    quick.errors = thorough.errors = null;
    return problems;
  }

  #checkPart(value: Json, wording: Wording): readonly Problem[] {
    const part = new Validator(pruned(this.#schema, [value]));
    if (part.#isLarge) this.#failure = "arguments whose schema was too large to check were sent as they were";
    const problems = part.#isLarge ? [] : part.check(value, wording);
    this.#failure ??= part.#failure;
    return problems;
  }

  #passes(validate: ValidateFunction, value: Json): boolean {
    try {
      if (!this.#maySpin) return validate(value);
      do {
        const verdict = timeBoxed(() => validate(value), CHECK_LIMIT_MS);
        if (verdict !== undefined) return verdict;
      } while (this.#patterns.skipRunaway(CHECK_LIMIT_MS / 2));
      this.#failure = "arguments that took too long to check were sent as they were";
    } catch (error) {
      this.#giveUp(`its schema cannot be checked (${clip(messageOf(error), 160)})`);
    }
    return true;
  }

  #compile(allErrors: boolean): ValidateFunction {
    const { schema, maySpin } = tidy(this.#schema);
    this.#maySpin = maySpin;
    return compile(schema, this.#schema.$schema, {
      allErrors,
      code: { optimize: false, regExp: this.#patterns.engine },
    });
  }

  #giveUp(reason: string): void {
    this.#failure = reason;
    this.#quick = undefined;
  }
}
