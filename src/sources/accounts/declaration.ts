import type { Entry } from "../../core/caller-values.ts";
import type { Declaration } from "../kind.ts";
import { lazySource } from "../lazy-source.ts";

/** What `"credentials": "caller"` changes in the declaration of a server or an API. */
export function forEachCaller(entry: Entry): Pick<Declaration, "isPerCaller" | "open"> {
  return {
    isPerCaller: true,
    open: (name, context) =>
      lazySource(name, async () => new (await import("./source.ts")).CallerSource(entry, context), true),
  };
}
