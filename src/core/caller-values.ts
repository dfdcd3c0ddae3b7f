// `${caller:NAME}` in an entry stands for a value that each caller enters in the console.
import type { ApiConfig, Config, ServerConfig } from "./config.ts";
import { mapValues } from "../platform/json.ts";

const REFERENCE = /\$\{caller:([A-Za-z_]\w*)\}/g;

export type Entry = ServerConfig | ApiConfig;

export function entriesOf({ servers, apis = [] }: Config): Entry[] {
  return [...servers, ...apis];
}

/** The entries that each caller uses with an account of their own. */
export function personalEntries(config: Config): Entry[] {
  return entriesOf(config).filter(({ credentials }) => credentials);
}

/** The names of the values that `text` refers to. */
export function callerNamesIn(text: string): string[] {
  return [...new Set(Array.from(text.matchAll(REFERENCE), ([, name]) => name!))];
}

/** The values that a caller must give. An entry with none takes their OAuth login. */
export function callerNamesOf(entry: Entry): string[] {
  const { transport } = entry;
  const places = [
    transport.type === "stdio" ? transport.env : transport.headers,
    "security" in entry && entry.security,
  ];
  return callerNamesIn(JSON.stringify(places));
}

/** Each reference is replaced once, so a value that looks like another reference stays as it is. */
export function withCallerValues<Own extends Entry>(entry: Own, values: Record<string, string>): Own {
  const filled = (texts: Record<string, string>): Record<string, string> =>
    mapValues(texts, (text) => text.replaceAll(REFERENCE, (_, name: string) => values[name] ?? ""));
  const { transport } = entry;
  return {
    ...entry,
    ...("security" in entry && { security: filled(entry.security) }),
    transport:
      transport.type === "stdio"
        ? { ...transport, env: filled(transport.env) }
        : { ...transport, headers: filled(transport.headers) },
  };
}
