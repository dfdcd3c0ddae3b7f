// The connections of one API. An address is checked as the socket gets it, and a server counts as being where it really
// answered from. So a name gains nothing by giving one address to a check and another to the call.
import { isIP } from "node:net";
import { Agent, buildConnector, type Dispatcher } from "undici";
import { NO_TIMEOUTS, proxyFor } from "../../platform/fetch.ts";
import { entryOf } from "../../platform/maps.ts";
import { checkedLookup } from "../../services/network/lookup.ts";
import { notRun } from "../delivery-error.ts";
import { bare, closenessOf, closenessOfName, tooClose } from "./distance.ts";

export class Connections {
  /** For each host, the least closeness from which it has answered. */
  readonly #reached = new Map<string, number>();
  /** A connection is used again only by requests that are under the limit for which it was checked. */
  readonly #agents = new Map<string, Agent>();

  /** For a request to an address that `namedBy` gave, or else one that the user gave. */
  async dispatcherFor(namedBy: URL | undefined): Promise<Dispatcher> {
    const limit = namedBy ? await this.#closenessOf(namedBy) : Infinity;
    return entryOf(this.#agents, `${limit} ${namedBy?.host}`, () => this.#agent(limit, namedBy));
  }

  /** A host that has not answered yet counts as public. Behind a proxy, only its name can tell. */
  async #closenessOf(url: URL): Promise<number> {
    return proxyFor(url) ? closenessOfName(url) : (this.#reached.get(bare(url.hostname)) ?? 0);
  }

  #agent(limit: number, namedBy: URL | undefined): Agent {
    const tooCloseFor = (name: string, address: string): Error | undefined =>
      namedBy && closenessOf(address) > limit ? tooClose(namedBy, name) : undefined;
    // With TLS, the certificate shows that a new address is still the same server, as when a VPN comes up.
    const secure = buildConnector({ lookup: checkedLookup((address, name) => tooCloseFor(name, address)) });
    const plain = buildConnector({
      lookup: checkedLookup((address, name) => tooCloseFor(name, address) ?? this.#hasMoved(name, address)),
    });
    const connect: buildConnector.connector = (options, done) => {
      const name = bare(options.hostname);
      const refusal = isIP(name) ? tooCloseFor(name, name) : undefined;
      if (refusal) return done(refusal, null);
      (options.protocol === "https:" ? secure : plain)(options, (...outcome) => {
        const address = outcome[1]?.remoteAddress;
        if (address)
          this.#reached.set(name, Math.min(closenessOf(address), this.#reached.get(name) ?? Infinity));
        done(...outcome);
      });
    };
    return new Agent({ ...NO_TIMEOUTS, connect });
  }

  #hasMoved(name: string, address: string): Error | undefined {
    if (closenessOf(address) <= (this.#reached.get(name) ?? Infinity)) return undefined;
    const what = `was not asked: ${name} now has an address that is closer to this machine than before`;
    return notRun(`${what}. If that is right, restart codemode or use https`);
  }
}
