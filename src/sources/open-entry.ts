import type { Entry } from "../core/caller-values.ts";
import type { Config } from "../core/config.ts";
import type { Remote } from "../core/remote.ts";
import type { ToolSource } from "../core/source.ts";
import { type ApiSource, apiSource } from "./api/source.ts";
import { standaloneContext, type UpstreamContext } from "./kind.ts";
import { upstream } from "./mcp/source.ts";

/** The source of a server or an API, for code that logs in to either. */
export function openEntry(entry: Entry, context: UpstreamContext): ToolSource | ApiSource {
  return "kind" in entry ? apiSource(entry, context) : upstream(entry, context);
}

/** Connects once. A 401 is noted with the entry's login, and an API's description may say where its users log in. */
export async function knock(entry: Entry, config: Config): Promise<Remote> {
  const source = openEntry(entry, standaloneContext(config));
  await source.load().catch(() => {});
  await source.close();
  return "client" in source ? source.client.api : (entry as Remote);
}
