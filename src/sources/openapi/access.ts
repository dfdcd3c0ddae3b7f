// Where an operation's requests go, and which of the entry's keys go with them.
import type { ApiConfig } from "../../core/config.ts";
import type { Key } from "../api/exchange.ts";
import { requireNoCloser } from "../api/distance.ts";
import { notRun } from "../delivery-error.ts";
import type { Description, Endpoint } from "./model.ts";

/** The address that the description names for its calls, if it names a whole one. */
export function namedServer(server: string | undefined, description: string): URL | undefined {
  const base = description.startsWith("file:") ? undefined : description;
  const written = base ? (server ?? "/") : server?.replace(/^\/\//, "https://");
  if (!written || written.includes("{") || !URL.canParse(written, base)) return undefined;
  const url = Object.assign(new URL(written, base), { username: "", password: "" });
  return /^https?:$/.test(url.protocol) ? url : undefined;
}

/** Gives the function that finds an operation's base address. That throws where the entry may not go there. */
export async function basesOf(
  { server, endpoints }: Description,
  api: ApiConfig,
): Promise<(endpoint: Endpoint) => URL> {
  const { baseUrl, description = "" } = api;
  const named = namedServer(server, description);
  if (baseUrl) {
    const base = new URL(baseUrl);
    return ({ server: own }) => {
      if (own === undefined || own === server || !URL.canParse(own, baseUrl)) return base;
      const url = new URL(own, baseUrl);
      // An operation may have a path of its own on the API's server. Any other server is replaced by `baseUrl`.
      const isHere = url.href !== named?.href && [base.origin, named?.origin].includes(url.origin);
      return isHere ? Object.assign(new URL(base), { pathname: url.pathname }) : base;
    };
  }

  const check = async (url: URL | undefined): Promise<URL> => {
    if (!url) throw needsBase("has a description that does not say where its calls go");
    if (hasCredentials(api) && url.origin !== new URL(description).origin)
      throw needsBase(`has credentials, and only its description says that they belong to ${url.href}`);
    await requireNoCloser(new URL(description), url);
    return url;
  };
  const bases = new Map<string | undefined, URL | Error>();
  // If the description's own server is refused, so is the whole API. An operation's fails only that operation.
  for (const own of new Set(endpoints.length > 0 ? endpoints.map((each) => each.server) : [undefined])) {
    const checked = check(own === undefined ? named : namedServer(own, named?.href ?? description));
    bases.set(own, await (own === undefined ? checked : checked.catch((error: Error) => error)));
  }
  return (endpoint) => {
    const base = bases.get(endpoint.server)!;
    if (base instanceof Error) throw new Error(`it ${base.message}`);
    return base;
  };
}

export function hasCredentials({ transport, security, account }: ApiConfig): boolean {
  const hasKeys = Object.keys({ ...transport.headers, ...security }).length > 0;
  return hasKeys || Boolean(account || transport.oauth || transport.headersHelper);
}

function needsBase(reason: string): Error {
  return notRun(`${reason}. Give its entry a "baseUrl"`);
}

/** Gives the function that finds the keys for an operation. */
export function keysOf({ schemes }: Description, { security }: ApiConfig): (endpoint: Endpoint) => Key[] {
  const keys = new Map(
    Object.entries(security).map(([name, secret]): [string, Key] => {
      const scheme = Object.hasOwn(schemes, name) ? schemes[name] : undefined;
      if (!scheme) {
        const known = Object.keys(schemes).join(", ") || 'none. Use "headers" instead';
        throw notRun(`has no security scheme "${name}". Its description names ${known}`);
      }
      const { prefix } = scheme;
      const given = secret.trim();
      const token = prefix === "Basic" && given.includes(":") ? Buffer.from(given).toString("base64") : given;
      const value =
        !prefix || token.toLowerCase().startsWith(`${prefix.toLowerCase()} `) ? token : `${prefix} ${token}`;
      if (scheme.in !== "query" && /[^ -~]/.test(value))
        throw notRun(`has a character in "security.${name}" that HTTP forbids`);
      return [name, { in: scheme.in, name: scheme.name, value }];
    }),
  );
  return ({ security: choices = [[...keys.keys()]] }) => {
    const whole = choices.find((names) => names.length > 0 && names.every((name) => keys.has(name)));
    return [...new Set(whole ?? choices.flat())].flatMap((name) => keys.get(name) ?? []);
  };
}
