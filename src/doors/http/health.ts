import { masker } from "../../platform/text.ts";
import type { Gateway } from "../../gateway/gateway.ts";

export interface Health {
  /** "idle" means that nobody has needed it yet, or that its connection has closed since. */
  state: "idle" | "starting" | "ready" | "failed" | "not loaded" | "for each caller";
  reason?: string;
  /** How many callers hold a connection of their own to it. */
  connections?: number;
}

/** How each server and API of the config stands. Looking starts none of them. */
export function healthOf({ config, registry, callerConnections }: Gateway): Map<string, Health> {
  const health = new Map<string, Health>();
  for (const { server, message } of config.problems)
    if (server !== undefined)
      health.set(server, { state: "not loaded", reason: masker(config.secrets)(message) });
  for (const { name, credentials } of [...config.servers, ...(config.apis ?? [])]) {
    const status = registry.sources.find((source) => source.name === name)!.status();
    const connections = [...callerConnections].filter((each) => each.name === name).length;
    const reason = status.state === "failed" ? status.reason : undefined;
    health.set(
      name,
      credentials ? { state: "for each caller", connections } : { state: status.state, reason },
    );
  }
  return health;
}

export function isDown({ state }: Health): boolean {
  return state === "failed" || state === "not loaded";
}

export function healthReply(gateway: Gateway): Response {
  const health = healthOf(gateway);
  const isWell = ![...health.values()].some(isDown);
  const body = { status: isWell ? "ok" : "degraded", upstreams: Object.fromEntries(health) };
  return Response.json(body, { status: isWell ? 200 : 503 });
}
