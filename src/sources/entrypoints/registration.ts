import { messageOf } from "../../platform/errors.ts";
import { isObject, type Json, objectOf, stringOf } from "../../platform/json.ts";
import type { Tool } from "../../core/source.ts";
import { parseRules } from "../../services/network/access.ts";
import { type Entrypoint, moduleOf, NET_CAPABILITY } from "./entrypoint.ts";
import type { Workers } from "./workers.ts";

/** Turns the entrypoints of one file into tools. Each one that cannot be used is refused alone. */
export async function register(
  server: string,
  members: Entrypoint[],
  workers: Workers,
): Promise<{ tools: Tool[]; refused: [name: string, message: string][] }> {
  const descriptions = await workers
    .describe(members)
    .catch((error: unknown) => members.map(() => ({ refusal: messageOf(error) })));
  const tools: Tool[] = [];
  const refused: [string, string][] = [];
  for (const [index, entrypoint] of members.entries()) {
    try {
      checkHosts(entrypoint);
      tools.push(toolOf(server, entrypoint, descriptions[index]));
    } catch (error) {
      refused.push([entrypoint.name, `${server}.${entrypoint.name} was refused: ${messageOf(error)}`]);
    }
  }
  return { tools, refused };
}

function toolOf(server: string, entrypoint: Entrypoint, described: Json | undefined): Tool {
  const { description, inputSchema, outputSchema, refusal } = objectOf(described);
  if (!isObject(inputSchema)) throw new Error(stringOf(refusal) || "It gave no schema.");
  const { write, net } = entrypoint.capabilities;
  return {
    server,
    name: entrypoint.name,
    description: entrypoint.description ?? stringOf(description),
    inputSchema,
    ...(isObject(outputSchema) && { outputSchema }),
    // We cannot know what a request does to the server that gets it, so assume the worst.
    effect: net === true || net.length > 0 ? "destructive" : write ? "write" : "read",
    parallel: !write,
    usesFiles: true,
    opensHostFiles: !moduleOf(entrypoint).endsWith(".py"),
  };
}

function checkHosts({ file, capabilities: { net } }: Entrypoint): void {
  const { rules } = parseRules(net, NET_CAPABILITY);
  // Deno has no wildcard for a single port. And under "*" it blocks private addresses, even those of a listed host.
  const narrowsAny = rules.some(({ host, port }) => host === "*" && (port !== undefined || rules.length > 1));
  if (narrowsAny && !file.endsWith(".py")) {
    throw new Error(
      'A JavaScript tool cannot have "*" with a port or beside other hosts. Set its "net" capability to true, or list each host.',
    );
  }
}
