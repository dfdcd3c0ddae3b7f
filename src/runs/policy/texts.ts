// A rule's glob on text. A server may read the text as a path or a URL, so each such reading is tested too. Where they
// disagree the test cannot be judged, and then the text meets a restriction and no exception.
import { posix } from "node:path";
import { domainToUnicode } from "node:url";
import { matchesGlob } from "../../platform/glob.ts";

type Fit = boolean | "unclear";

const URL_GLOB = /^([^/:]+):\/\/(?:([^/]*)@)?([^/]*)(.*)$/s;
/** Such as `*.acme.test/*`, whose first star stands for the scheme too. */
const HOST_GLOB = /^\*[^/:]*\.[^/]*\//;
/** The form in which every parser finds the same host. */
const PLAIN_URL =
  /^[a-z][a-z\d+.-]*:\/\/(?:([^/?#@\\\s]*)@)?(\[[^\]]*\]|[^/?#@\\\s:]*)(?::\d*)?([/?#].*)?$/is;
const WEB_PORTS: Record<string, string> = { "http:": "80", "https:": "443", "ws:": "80", "wss:": "443" };

/** A string says why the test cannot be judged, and what to give. `name` is the argument's. */
export function judgeText(value: string, glob: string, name: string): boolean | string {
  if (value === glob) return true;
  const fits = alternativesOf(glob).map((each) => fitOf(value, each));
  if (fits.includes(true) || !fits.includes("unclear")) return fits.includes(true);
  const form = value.includes("://") ? "as a plain URL whose own host and path fit that rule, " : "";
  return `Give the argument "${name}" ${form}with no "..", "." or doubled slash in it`;
}

/** `{a,b}` is multiplied out first, since each alternative may have a host of its own. */
function alternativesOf(glob: string): string[] {
  const [, before, choices, after] = /^(.*)\{([^{}]*,[^{}]*)\}(.*)$/s.exec(glob) ?? [];
  if (choices === undefined || !glob.includes("/")) return [glob];
  return choices.split(",").flatMap((choice) => alternativesOf(`${before}${choice}${after}`));
}

function fitOf(value: string, glob: string): Fit {
  const asText = fitAsPath(value, glob);
  const parts = URL_GLOB.exec(HOST_GLOB.test(glob) && value.includes("://") ? `*://${glob}` : glob);
  if (!parts || parts[1] === "file") return asText;
  const [, scheme = "", user, host = "", tail] = parts;
  // With no wildcard before the path, text that fits names that very host.
  if (!URL.canParse(value)) return asText && /[*?[]/.test(`${scheme}${user}${host}`) ? "unclear" : asText;

  const url = new URL(value);
  const [, givenUser, givenHost, givenTail = ""] = PLAIN_URL.exec(value) ?? [];
  const fitsOrigin =
    matchesGlob(scheme.toLowerCase(), url.protocol.slice(0, -1)) &&
    (user === undefined || matchesGlob(user, givenUser ?? "")) &&
    hostsOf(url).some((each) => matchesGlob(host.toLowerCase(), each));
  const rest = givenHost === undefined ? url.pathname + url.search + url.hash : givenTail;
  const asUrl = fitsOrigin && fitOfRest(rest, tail || (host.endsWith("*") ? "*" : "/"));
  if (asUrl === false) return asText === false ? false : "unclear";

  const isPlain = givenHost !== undefined && namesOf(url).includes(givenHost.toLowerCase());
  // On the web, a host's case and a default port mean nothing.
  const isSame = asText === true || (url.protocol in WEB_PORTS && givenUser === undefined);
  return asUrl === true && isPlain && isSame ? true : "unclear";
}

function namesOf({ hostname }: URL): string[] {
  const name = hostname.toLowerCase().replace(/\.$/, "");
  return [name, domainToUnicode(name) || name];
}

/** Each way to write the URL's host and port. */
function hostsOf(url: URL): string[] {
  const usual = WEB_PORTS[url.protocol];
  const ports = url.port ? [`:${url.port}`] : ["", ...(usual ? [`:${usual}`] : [])];
  return namesOf(url).flatMap((name) => ports.map((port) => name + port));
}

/** A server never sees the fragment, and chooses what to do by the path alone. */
function fitOfRest(rest: string, glob: string): Fit {
  const whole = rest.startsWith("/") ? rest : `/${rest}`;
  const readings = [whole];
  if (!glob.includes("#")) readings.push(whole.replace(/#.*/s, ""));
  if (!/[#?=&]/.test(glob)) readings.push(whole.replace(/[#?].*/s, ""));
  const fits = new Set(readings.map((reading) => fitAsPath(reading, glob)));
  return fits.size === 1 ? [...fits][0]! : "unclear";
}

function fitAsPath(value: string, glob: string): Fit {
  const fits = matchesGlob(glob, value);
  const plain = plainPath(value);
  if (plain === value) return fits;
  const isClear = !/^\.\.(\/|$)/.test(plain) && fits === matchesGlob(plainPath(glob), plain);
  return isClear ? fits : "unclear";
}

function plainPath(text: string): string {
  const [origin = ""] = /^[a-z][\w+.-]*:\/\/[^/]*/i.exec(text) ?? [];
  const rest = text
    .slice(origin.length)
    .replaceAll(/%([2-7][\da-f])/gi, (escape, code: string) => {
      const sign = String.fromCharCode(Number.parseInt(code, 16));
      return /[\w.~/\\-]/.test(sign) ? sign : escape;
    })
    .replaceAll("\\", "/");
  // A step up counts as a change even where there is nothing else to change.
  return origin + (rest && posix.normalize(rest)) + (/^\.\.(\/|$)/.test(rest) ? "/" : "");
}
