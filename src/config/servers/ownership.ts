// A caller is not trusted with the gateway's machine. So their values may stand only where they can do no more than
// say who is calling, and never where they could choose a program, a file or an address.
import { callerNamesIn, callerNamesOf, type Entry } from "../../core/caller-values.ts";
import { configError } from "../../core/errors.ts";
import { referencesIn } from "../variables.ts";
import type { Fields } from "./fields.ts";

const PLAIN_SECRET = /(TOKEN|API_?KEY|SECRET|PASSWORD)$/i;
const STEERING = [
  /^(LD|DYLD|NODE|NPM|YARN|PNPM|COREPACK|DENO|BUN|PIP|UV|CONDA|GEM|BUNDLE|GIT|SSH|SSL|OPENSSL|GLIBC|XDG)_/i,
  /^(DOTNET|CORECLR|COMPLUS|DOCKER|CARGO|LUA|BASH|MALLOC|CODEMODE)_|^(PYTHON|PERL|RUBY|_?JAVA|JDK|PHP|KUBE)/i,
  /^(ENV|IFS|SHELL|SHELLOPTS|PS4|COMSPEC|PATHEXT|TE?MP|PAGER|EDITOR|VISUAL|BROWSER|USERPROFILE|(LOCAL)?APPDATA)$/i,
  /^GO(FLAGS|ROOT|BIN|PROXY|ENV|TOOLCHAIN|DEBUG)$|^GOOGLE_APPLICATION_CREDENTIALS$/i,
  /(PATHS?|HOME|ROOT|DIRS?|DIRECTORY|FILE|CONFIG|BUNDLE|OPTIONS|OPTS|FLAGS|ARGS|COMMAND|CMD|PRELOAD)$/i,
  /(PROXY|URL|URI|DSN|HOST|HOSTNAME|ENDPOINT)$/i,
];
const ROUTING_HEADER = /^(host|forwarded|x-forwarded-.*|x-(original|rewrite)-url|x-http-method.*)$/i;

/** `entry`, with its `credentials` read and checked. */
export function withOwnership<Own extends Entry>(entry: Own, fields: Fields): Own {
  const written = fields.entry.credentials;
  // A misspelling must not share one account. Other hosts may use this key too, such as for `fetch`'s own values.
  if (
    written === true ||
    (typeof written === "string" && !["caller", "include", "omit", "same-origin"].includes(written))
  )
    refuse('"credentials" must be "caller", or be left out.');
  if (written !== "caller") {
    const misspelt = Object.keys(fields.entry).find(
      (key) => /^cred/i.test(key) && fields.entry[key] === "caller",
    );
    if (misspelt) refuse(`"${misspelt}" is no key of an entry. Write "credentials".`);
    const reference = referencesIn(fields.entry).find((each) => each.startsWith("caller:"));
    if (reference) refuse(`it uses \${${reference}}. Add "credentials": "caller" to its entry.`);
    return entry;
  }
  checkPlaces(entry);
  if (callerNamesOf(entry).length === 0) checkLogin(entry);
  return { ...entry, credentials: "caller" };
}

function checkPlaces(entry: Entry): void {
  const { transport } = entry;
  const given = Object.entries(transport.type === "stdio" ? transport.env : transport.headers);
  const elsewhere = { ...entry, security: {}, transport: { ...transport, env: {}, headers: {} } };
  if (/\$(\{|%7B)caller:/i.test(JSON.stringify(elsewhere)))
    refuse('${caller:NAME} may stand only in "headers", "security" and "env". Move it to one of those.');
  for (const [name, text] of given.filter(([, each]) => callerNamesIn(each).length > 0)) {
    const steers =
      transport.type === "stdio"
        ? text.includes("://") || (!PLAIN_SECRET.test(name) && STEERING.some((form) => form.test(name)))
        : ROUTING_HEADER.test(name);
    if (steers)
      refuse(
        `a caller's value in "${name}" could choose what is run or where it connects. Give it a fixed value.`,
      );
  }
  const texts = [
    ...given.map(([, text]) => text),
    ...Object.values("security" in entry ? entry.security : {}),
  ];
  if (texts.some((text) => /\$\{caller:(?![A-Za-z_]\w*\})/.test(text)))
    refuse("the NAME in ${caller:NAME} takes only letters, digits and underscores, and has no default.");
}

/** Anything else that authorizes the entry's requests would make all callers the same user. */
function checkLogin({ transport }: Entry): void {
  if (transport.type === "stdio")
    refuse('it needs a value of each caller in its "env", such as "API_KEY": "${caller:API_KEY}".');
  const hasHeader = Object.keys(transport.headers).some((name) => /^authorization$/i.test(name));
  const shared =
    (hasHeader && "an Authorization header") ||
    (transport.headersHelper && 'a "headersHelper"') ||
    (transport.oauth?.grant && 'an "oauth.grant"') ||
    (new URL(transport.url).username && "a user in its URL");
  if (shared)
    refuse(
      `it has ${shared}, which all callers would share. Remove that, or use \${caller:NAME} in a header.`,
    );
  if (transport.url.startsWith("file:")) refuse('it needs a "baseUrl" before its callers can log in.');
}

function refuse(message: string): never {
  throw configError(message);
}
