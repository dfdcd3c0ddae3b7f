import { lookup } from "node:dns";
import type { LookupFunction } from "node:net";

/** The socket connects to the very addresses that were checked, so a second DNS answer changes nothing. */
export function checkedLookup(
  refusalOf: (address: string, hostname: string) => Error | undefined,
): LookupFunction {
  return (hostname, options, done) => {
    lookup(hostname, { ...options, all: true }, (error, found) => {
      if (error) return done(error, []);
      const refusals = found.map(({ address }) => refusalOf(address, hostname));
      const allowed = found.filter((_, index) => !refusals[index]);
      const [first] = allowed;
      if (!first) return done(refusals[0] ?? new Error("the name has no address"), []);
      return options.all ? done(null, allowed) : done(null, first.address, first.family);
    });
  };
}
