// A server may not send the gateway to an address that is closer to this machine than its own. Otherwise a public API
// could have the gateway read its own network.
import { lookup } from "node:dns/promises";
import { type Reach, reachOf } from "../../services/network/reach.ts";
import { notRun } from "../delivery-error.ts";

const CLOSENESS: Record<Reach, number> = { public: 0, private: 1, loopback: 2, reserved: 3 };

/**
 * Refuses early, by name, an address that `from` has given. Behind a proxy it is the only check. Elsewhere
 * `Connections` checks again the address that the socket gets.
 */
export async function requireNoCloser(from: URL, to: URL): Promise<void> {
  if (from.protocol === "file:" || from.hostname === to.hostname) return;
  const [ofFrom, ofTo] = await Promise.all([closenessOfName(from), closenessOfName(to)]);
  if (ofTo > ofFrom) throw tooClose(from, to.host);
}

export function tooClose(from: URL, to: string): Error {
  return notRun(`points to ${to}, which is closer to this machine than ${from.host} is. It was not asked`);
}

export function closenessOf(address: string): number {
  return CLOSENESS[reachOf(address)];
}

/** Behind a proxy, public names may have no address here. */
export async function closenessOfName({ hostname }: URL): Promise<number> {
  const found = await lookup(bare(hostname), { all: true }).catch(() => []);
  return Math.max(0, ...found.map(({ address }) => closenessOf(address)));
}

/** Without the brackets that a URL puts around an IPv6 address. */
export function bare(hostname: string): string {
  return hostname.replaceAll(/[[\]]/g, "");
}
