// What a URL's `sslmode` means to libpq, and so to psql. The driver's own reading checks the certificate in every mode.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { checkServerIdentity, type ConnectionOptions } from "node:tls";
import pg from "pg";

/** Whether each try uses TLS. "no-verify" is the driver's own word. */
const TRIES: Record<string, boolean[]> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  "no-verify": [true],
  "verify-ca": [true],
  "verify-full": [true],
};

type Setting = (name: string) => string | undefined;

/** The ways to connect, in the order in which they are tried. */
export function waysToConnect(url: string): pg.ClientConfig[] {
  const [address, query = ""] = url.split(/\?(.*)/s);
  const given = new URLSearchParams(query);
  const setting: Setting = (name) => given.get(name) || process.env[`PG${name.toUpperCase()}`] || undefined;
  // What the driver finds in the URL would win over the options below.
  const others = query.split("&").filter((pair) => !pair.startsWith("ssl"));
  const common = {
    connectionString: `${address}?${others.join("&")}`,
    sslnegotiation: setting("sslnegotiation") as pg.ClientConfig["sslnegotiation"],
  };
  const { host } = new pg.Client({ connectionString: common.connectionString, ssl: true });

  const mode = modeOf(given, setting);
  const isSocket = host.startsWith("/");
  return TRIES[isSocket ? "disable" : mode]!.map((isSecure) => ({
    ...common,
    ssl: isSecure && tlsOptions(mode, host, setting),
  }));
}

function modeOf(given: URLSearchParams, setting: Setting): string {
  const ofFlag = { true: "verify-full", 1: "verify-full", "no-verify": "no-verify", 0: "disable" }[
    given.get("ssl") ?? ""
  ];
  const hasRoot = given.has("sslrootcert") || setting("sslrootcert") === "system";
  const isDirect = setting("sslnegotiation") === "direct";
  const mode =
    given.get("sslmode") ?? ofFlag ?? setting("sslmode") ?? (hasRoot || isDirect ? "verify-full" : "prefer");
  if (Object.hasOwn(TRIES, mode)) return mode;
  throw new Error(`its sslmode is "${mode}", which is none of ${Object.keys(TRIES).join(", ")}`);
}

function tlsOptions(mode: string, host: string, setting: Setting): ConnectionOptions {
  const read = (name: string, usualFile: string): Buffer | undefined => {
    const path = setting(name) ?? join(libpqFolder(), usualFile);
    return setting(name) || existsSync(path) ? readFileSync(path) : undefined;
  };
  const usesSystem = setting("sslrootcert") === "system";
  const ca = usesSystem || mode === "no-verify" ? undefined : read("sslrootcert", "root.crt");
  // A public authority signs for anyone, so its word is worth nothing unless the name is checked too.
  const checksName = mode === "verify-full" || usesSystem || (mode === "verify-ca" && !ca);
  return {
    ca,
    crl: ca && read("sslcrl", "root.crl"),
    cert: read("sslcert", "postgresql.crt"),
    key: read("sslkey", "postgresql.key"),
    passphrase: setting("sslpassword"),
    rejectUnauthorized: checksName || ca !== undefined,
    checkServerIdentity: (_name, certificate) =>
      checksName ? checkServerIdentity(host, certificate) : undefined,
  };
}

function libpqFolder(): string {
  const isWindows = process.platform === "win32";
  return isWindows ? join(process.env.APPDATA ?? homedir(), "postgresql") : join(homedir(), ".postgresql");
}
