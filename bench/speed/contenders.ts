import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { distFile } from "../../src/platform/paths.ts";
import type { BareClient, Launch } from "./client.ts";
import type { Work } from "./works.ts";

export interface Contender {
  name: string;
  launch: Launch;
  /** Set-up that a user does once. It is not timed. */
  configure?(client: BareClient): Promise<void>;
  /** Gives the work's answer, as text. */
  perform(client: BareClient, work: Work): Promise<string>;
}

export const UPSTREAM = {
  command: process.execPath,
  args: [fileURLToPath(new URL("upstream.mjs", import.meta.url))],
};

type Call = (tool: string, n: number) => Promise<{ value: number; rows: { amount: number }[] }>;

const DIRECTLY: Record<Work, (call: Call) => Promise<number>> = {
  first: async (call) => (await call("add", 0)).value,
  empty: async (call) => (await call("add", 0)).value,
  async calls(call) {
    let n = 0;
    for (let turn = 0; turn < 1000; turn++) n = (await call("add", n)).value;
    return n;
  },
  fanOut: async (call) => (await Promise.all(Array.from({ length: 64 }, () => call("wait", 50)))).length,
  large: async (call) => (await call("table", 10)).rows.reduce((sum, row) => sum + row.amount, 0),
};

export const direct: Contender = {
  name: "Direct client",
  launch: UPSTREAM,
  perform: async (client, work) =>
    String(await DIRECTLY[work](async (tool, n) => JSON.parse(await client.call(tool, { n })))),
};

/** The works in Python, for a gateway whose calls are written as `call` writes them. */
export function inPython(call: (tool: string, n: string) => string): Record<Work, string> {
  return {
    first: `(await ${call("add", "0")})["value"]`,
    empty: "1",
    calls: `n = 0\nfor _ in range(1000):\n    n = (await ${call("add", "n")})["value"]\nn`,
    fanOut: `import asyncio\nlen(await asyncio.gather(*[${call("wait", "50")} for _ in range(64)]))`,
    large: `sum(row["amount"] for row in (await ${call("table", "10")})["rows"])`,
  };
}

/** Variables that keep a contender's config, state and cache in `folder`. */
export function homeIn(folder: string): Record<string, string> {
  const kinds = ["CONFIG", "STATE", "DATA", "CACHE"];
  return {
    HOME: folder,
    ...Object.fromEntries(kinds.map((kind) => [`XDG_${kind}_HOME`, join(folder, kind)])),
  };
}

/** Writes the config file in `folder`, and gives its path. */
export function writeConfig(folder: string, config: object = {}): string {
  const file = join(folder, "config.json");
  writeFileSync(file, JSON.stringify({ mcpServers: { up: UPSTREAM }, ...config }));
  return file;
}

/** The built CLI, with every setting at its default unless `config` has one. */
export function codemode(folder: string, config?: object): Contender {
  const scripts = inPython((tool, n) => `up.${tool}(n=${n})`);
  return {
    name: "codemode",
    launch: {
      command: process.execPath,
      args: [distFile("cli/main.js"), "serve", "--config", writeConfig(folder, config)],
      env: homeIn(folder),
    },
    perform: (client, work) => client.call("execute_code", { code: scripts[work] }),
  };
}
