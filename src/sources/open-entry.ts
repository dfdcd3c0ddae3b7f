import type { Entry } from "../core/caller-values.ts";
import { ApiSource } from "./api/source.ts";
import type { UpstreamContext } from "./kind.ts";
import { Upstream } from "./mcp/upstream.ts";

/** The source of a server or an API, for code that logs in to either. */
export function openEntry(entry: Entry, context: UpstreamContext): Upstream | ApiSource {
  return "kind" in entry ? new ApiSource(entry, context) : new Upstream(entry, context);
}
