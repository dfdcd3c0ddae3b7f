import type { Entry } from "../core/caller-values.ts";
import type { Config } from "../core/config.ts";
import type { Remote } from "../core/remote.ts";
import { ApiSource } from "./api/source.ts";
import { standaloneContext, type UpstreamContext } from "./kind.ts";
import { Upstream } from "./mcp/upstream.ts";

/** The source of a server or an API, for code that logs in to either. */
export function openEntry(entry: Entry, context: UpstreamContext): Upstream | ApiSource {
  return "kind" in entry ? new ApiSource(entry, context) : new Upstream(entry, context);
}

/** Connects once. A 401 is noted with the entry's login, and an API's description may say where its users log in. */
export async function knock(entry: Entry, config: Config): Promise<Remote> {
  const source = openEntry(entry, standaloneContext(config));
  await source.load().catch(() => {});
  await source.close();
  return source instanceof ApiSource ? source.client.remote : (entry as Remote);
}
