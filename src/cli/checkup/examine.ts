import type { ConfigFile } from "../../core/config.ts";
import { messageOf } from "../../core/errors.ts";
import { stringifyJson } from "../../core/json.ts";
import type { Walls } from "../../core/sandbox.ts";
import type { ToolSource } from "../../core/source.ts";
import { masker } from "../../core/text.ts";
import { missingInputs } from "../../files/missing.ts";
import type { CodeMode } from "../../library/codemode.ts";
import { toolDefinition } from "../../server/tool.ts";

/** Measured with the o200k tokenizer on nine real catalogs, each of which is within 6% of it. */
const CHARS_PER_TOKEN = 4.45;

export interface ServerCheck {
  name: string;
  file?: string;
  state: "ready" | "failed" | "not loaded";
  tools?: number;
  startMs?: number;
}

export interface Checkup {
  files: ConfigFile[];
  servers: ServerCheck[];
  sandbox: { state: "ready" | "failed"; walls?: Walls };
  /** Of the tool definitions that a host sends to its model. */
  estimatedTokens: { before: number; after: number };
  problems: string[];
}

/** Starts every server and a sandbox, which also leaves their caches warm. */
export async function examine(codemode: CodeMode): Promise<Checkup> {
  const gateway = await codemode.gateway;
  const { config } = gateway;
  const problems = [...config.problems.map(({ message }) => message), ...missingInputs(config.settings)];
  const fileOf = new Map(config.servers.map(({ name, file }) => [name, file]));
  const upstreams = gateway.sources.filter(({ name }) => fileOf.has(name));

  const started = await Promise.all(
    upstreams.map((source) => checkServer(source, fileOf.get(source.name), problems)),
  );
  const notLoaded = config.problems.flatMap(({ server, file }): ServerCheck[] =>
    server === undefined ? [] : [{ name: server, file, state: "not loaded" }],
  );
  // Afterwards, so that building a snapshot does not count towards the servers' start times.
  const sandbox = await checkSandbox(codemode, problems);
  const others = gateway.sources.filter((source) => !upstreams.includes(source));
  for (const source of others) {
    const listing = await source.load().catch(() => undefined);
    problems.push(...(listing?.refused?.values() ?? []));
  }
  const tools = upstreams
    .flatMap((source) => source.listing()?.tools ?? [])
    .filter((tool) => !tool.synthetic);
  return {
    files: config.files,
    servers: [...started, ...notLoaded],
    sandbox,
    estimatedTokens: {
      before: estimateTokens(tools),
      after: estimateTokens([toolDefinition(gateway, gateway.executor.caller())]),
    },
    problems: problems.map(masker(config.secrets)),
  };
}

export function estimateTokens(
  tools: { name: string; description?: string; inputSchema: unknown }[],
): number {
  const texts = tools.map(({ name, description, inputSchema }) =>
    stringifyJson({ name, description, inputSchema }),
  );
  return Math.round(texts.join(",").length / CHARS_PER_TOKEN);
}

async function checkServer(
  source: ToolSource,
  file: string | undefined,
  problems: string[],
): Promise<ServerCheck> {
  const { name } = source;
  try {
    const tools = (await source.load()).tools.filter((tool) => !tool.synthetic).length;
    const status = source.status();
    return {
      name,
      file,
      state: "ready",
      tools,
      startMs: "startMs" in status ? Math.round(status.startMs) : undefined,
    };
  } catch (error) {
    problems.push(messageOf(error));
    return { name, file, state: "failed" };
  }
}

async function checkSandbox(codemode: CodeMode, problems: string[]): Promise<Checkup["sandbox"]> {
  try {
    // A real run, so that a bad package shows too.
    const { error } = await codemode.execute("None");
    if (error) throw error;
    const { pool, settings } = await codemode.gateway;
    const { recursionLimit, maxNesting } = settings;
    const sandbox = await pool.take({
      recursionLimit,
      maxNesting,
      globals: {},
      env: {},
      folders: [],
      packages: [],
      autoLoadPackages: false,
    });
    await sandbox.close();
    return { state: "ready", walls: sandbox.walls };
  } catch (error) {
    problems.push(`The sandbox cannot run a script: ${messageOf(error)}`);
    return { state: "failed" };
  }
}
