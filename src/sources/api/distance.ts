import { lookup } from "node:dns/promises";
import { type Reach, reachOf } from "../../services/network/reach.ts";
import { notRun } from "../delivery-error.ts";

const CLOSENESS: Record<Reach, number> = { public: 0, private: 1, loopback: 2, reserved: 3 };

/**
 * Refuses an address that `from` has named, if it is closer to this machine than `from` is. Otherwise a public
 * API could have the gateway read its own network. A name whose address changes after this check is not caught.
 */
export async function requireNoCloser(from: URL, to: URL): Promise<void> {
  if (from.protocol === "file:" || from.hostname === to.hostname) return;
  const [ofFrom, ofTo] = await Promise.all([closenessOf(from), closenessOf(to)]);
  if (ofTo <= ofFrom) return;
  const reason = `points to ${to.host}, which is closer to this machine than ${from.host} is. It was not asked`;
  throw notRun(reason);
}

/** Behind a proxy, public names may have no address here. */
async function closenessOf({ hostname }: URL): Promise<number> {
  const found = await lookup(hostname.replaceAll(/[[\]]/g, ""), { all: true }).catch(() => []);
  return Math.max(0, ...found.map(({ address }) => CLOSENESS[reachOf(address)]));
}
