import type { JsonObject } from "../core/json.ts";
import { RPC_CODES, RpcError } from "./channel.ts";
import type { Connection } from "./connection.ts";

/** What a server offers, in its own words: before the entry's filters and overrides. */
export interface Offer {
  tools: JsonObject[];
  prompts: JsonObject[];
  instructions?: string;
  hasResources: boolean;
  /** Whether calls repeat arguments as `Mcp-Param-*` headers. */
  mirrorsParams: boolean;
}

export async function fetchOffer(connection: Connection): Promise<Offer> {
  const { capabilities, instructions } = connection.greeting;
  const [tools, prompts] = await Promise.all([
    // Asked of every server, since some have tools and forget to say so.
    connection.list("tools/list", "tools").catch((error: unknown) => {
      const isAbsent = error instanceof RpcError && error.code === RPC_CODES.methodNotFound;
      if (capabilities.tools && !isAbsent) throw error;
      return [];
    }),
    // Broken prompts must not cost the tools.
    capabilities.prompts ? connection.list("prompts/list", "prompts").catch(() => []) : [],
  ]);
  const { mirrorsParams } = connection;
  return { tools, prompts, instructions, hasResources: Boolean(capabilities.resources), mirrorsParams };
}
