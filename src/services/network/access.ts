// Decides who may be reached. Pure: nothing here looks up a name or opens a socket.
import { isIP } from "node:net";
import { CodemodeError, configError } from "../../core/errors.ts";
import { type Reach, reachOf } from "./reach.ts";

interface Target {
  /** In the normal form of a URL: lower case, punycode, IPv6 in brackets. */
  host: string;
  port: number;
}

/** One allowed host. It may be `*` or start with `*.`. A rule without a port covers all ports. */
interface Rule {
  host: string;
  port?: number;
}

/** How errors name the place where the user wrote the rules. */
export interface RuleSource {
  name: string;
  /** What to say when there are no rules. */
  closed: string;
}

interface Access {
  rules: Rule[];
  source: RuleSource;
}

const ALLOW_NET = { name: 'the "allowNet" setting', closed: "Scripts have no network access" };

export function parseRules(hosts: true | string[], source: RuleSource = ALLOW_NET): Access {
  return { rules: hosts === true ? [{ host: "*" }] : hosts.map((text) => parseRule(text, source)), source };
}

export function targetOf(url: URL): Target {
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  return { host: withoutRoot(url.hostname), port };
}

/**
 * Why `target` may not be asked for at all. Decided before its name is looked up, since a lookup
 * alone can carry data out.
 */
export function hostRefusal(access: Access, target: Target): CodemodeError | undefined {
  const { rules, source } = access;
  const hostPort = `${target.host}:${target.port}`;
  if (!rules.some((rule) => covers(rule, target))) {
    const cause = rules.length === 0 ? source.closed : `${hostPort} is not an allowed host`;
    return refusal(cause, hostPort, source);
  }
  const address = target.host.replaceAll(/[[\]]/g, "");
  return isIP(address) ? addressRefusal(access, target, address) : undefined;
}

/**
 * Why `target` may not be reached at `address`. Whoever runs a name's DNS chooses its address, so
 * the closer an address is to this machine, the more exactly it must have been listed.
 */
export function addressRefusal(
  { rules, source }: Access,
  target: Target,
  address: string,
): CodemodeError | undefined {
  const isListed = (host: string): boolean =>
    rules.some((rule) => rule.host === host && covers(rule, { host, port: target.port }));
  const reach = reachOf(address);
  const literal = normalHost(isIP(address) === 6 ? `[${address.replace(/%.*/, "")}]` : address);
  const nameSuffices = reach === "private" || (reach === "loopback" && /(^|\.)localhost$/.test(target.host));
  if (reach === "public" || isListed(literal) || (nameSuffices && isListed(target.host))) return undefined;
  const subject = target.host === literal ? `${literal} is` : `${target.host} leads to`;
  const hostPort = `${nameSuffices ? target.host : literal}:${target.port}`;
  return refusal(`${subject} ${DESCRIPTIONS[reach]}, which must be listed exactly`, hostPort, source);
}

const DESCRIPTIONS: Record<Exclude<Reach, "public">, string> = {
  private: "a private address",
  loopback: "an address of the gateway's own machine",
  reserved: "a link-local or reserved address",
};

function refusal(cause: string, hostPort: string, { name }: RuleSource): CodemodeError {
  const message = `${cause}. The user can allow it by adding "${hostPort}" to ${name}.`;
  return new CodemodeError("os", message, { errno: "EACCES", setting: "allowNet" });
}

function covers(rule: Rule, { host, port }: Target): boolean {
  if (rule.port !== undefined && rule.port !== port) return false;
  return rule.host.startsWith("*") ? host.endsWith(rule.host.slice(1)) : host === rule.host;
}

function parseRule(text: string, { name }: RuleSource): Rule {
  const [, host, port] =
    /^(\*|(?:\*\.)?[^\s*:/\\@?#[\]]+|\[[\da-f:.]+\])(?::(\d+))?$/i.exec(text.trim()) ?? [];
  if (host === undefined || !URL.canParse(`http://${host}:${port ?? ""}`)) {
    throw configError(
      `${JSON.stringify(text)} in ${name} is not a host. Write host or host:port, as in "api.example.com:443".`,
    );
  }
  return { host: normalHost(host), ...(port !== undefined && { port: Number(port) }) };
}

function normalHost(host: string): string {
  return withoutRoot(new URL(`http://${host}`).hostname);
}

function withoutRoot(host: string): string {
  return host.replace(/\.$/, "");
}
