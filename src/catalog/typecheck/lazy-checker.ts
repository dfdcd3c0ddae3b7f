import type { Reachable } from "../stubs/index.ts";
import type { CheckOptions, TypeChecker } from "./checker.ts";

/** One type checker for all generations. Its code is loaded by the first check. */
export class LazyChecker {
  #checker: Promise<TypeChecker> | undefined;

  async assertTypes(reachable: Reachable, code: string, options: CheckOptions): Promise<void> {
    this.#checker ??= import("./checker.ts").then(({ TypeChecker }) => new TypeChecker());
    await (await this.#checker).assertTypes(reachable, code, options);
  }

  async close(): Promise<void> {
    await (await this.#checker)?.close();
  }
}
