// The health of each server, for `/healthz/upstreams` and the metrics. Looking starts none of them.
import { personalEntries } from "../../core/caller-values.ts";
import { type Health, healthAfter, isDown } from "../../core/health.ts";
import { healthOf, shownName } from "../../core/source-health.ts";
import type { ToolSource } from "../../core/source.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { masker } from "../../platform/mask.ts";
import { refusedAccounts } from "../../sources/accounts/refused.ts";

export interface Upstream extends Omit<Health, "state"> {
  /** "idle" means that nobody has used it yet. */
  state: Health["state"] | "not loaded" | "for each caller";
  /** How many callers hold a connection of their own to it. */
  connections?: number;
  /** How many callers' keys it has refused. It is left out while the store cannot be read. */
  refusedAccounts?: number;
}

/** With a `viewer`, a server that takes each caller's own account has the state that this caller's uses gave it. */
export async function upstreamsOf(
  gateway: Gateway,
  viewer?: { name: string | undefined },
): Promise<Map<string, Upstream>> {
  const { config, callerConnections } = gateway;
  const personal = personalEntries(config);
  const { sources } = gateway.generation.of(personal.length > 0 ? viewer?.name : undefined).registry;
  const refused = personal.length > 0 ? await serversOfRefusedAccounts(gateway) : [];
  const upstreams = new Map<string, Upstream>();
  for (const { server, message } of config.problems)
    if (server !== undefined)
      upstreams.set(server, { state: "not loaded", reason: masker(config.secrets)(message) });
  for (const source of sources) {
    if (!source.lastUses) continue;
    const { name } = source;
    if (!personal.some((entry) => entry.name === name)) {
      upstreams.set(shownName(source), healthOf(source, (await source.lastUses()).last));
      continue;
    }
    upstreams.set(name, {
      ...(await personalHealth(source, viewer !== undefined)),
      connections: [...callerConnections].filter((each) => each.name === name).length,
      refusedAccounts: refused?.filter((server) => server === name).length,
    });
  }
  return upstreams;
}

async function personalHealth(source: ToolSource, isOwn: boolean): Promise<Upstream> {
  const { last, server } = await source.lastUses!();
  if (isOwn && last) return healthAfter(last);
  if (server && isDown(server.state)) return healthAfter(server);
  return { ...(server && healthAfter(server)), state: "for each caller" };
}

async function serversOfRefusedAccounts({ config, store }: Gateway): Promise<string[] | undefined> {
  const accounts = await refusedAccounts(config, store.vault).catch(() => undefined);
  return accounts?.map(({ server }) => server);
}

export async function healthReply(gateway: Gateway, caller: string | undefined): Promise<Response> {
  const upstreams = await upstreamsOf(gateway, { name: caller });
  const isWell = ![...upstreams.values()].some(({ state }) => isDown(state));
  const body = { status: isWell ? "ok" : "degraded", upstreams: Object.fromEntries(upstreams) };
  return Response.json(body, { status: isWell ? 200 : 503 });
}
