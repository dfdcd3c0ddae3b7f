import type { ConfigFile } from "../../core/config.ts";
import { isDown } from "../../core/health.ts";
import { messageOf } from "../../platform/errors.ts";
import { stringifyJson } from "../../platform/json.ts";
import { bareSetup, type Walls } from "../../core/sandbox.ts";
import { mailbox } from "../../ledger/mailbox.ts";
import { masker } from "../../platform/mask.ts";
import { count, formatNumber } from "../../platform/text.ts";
import { policyMistakes } from "../../runs/policy/mistakes.ts";
import { missingInputs } from "../../services/files/missing.ts";
import type { CodeMode } from "../library/codemode.ts";
import { toolDefinition } from "../mcp/tool.ts";
import {
  checkServer,
  gatewayFailureText,
  localTime,
  type ServerCheck,
  withRefusedAccounts,
} from "./server-check.ts";
import { table } from "./table.ts";

/** Measured with the o200k tokenizer on nine real catalogs, each of which is within 6% of it. */
const CHARS_PER_TOKEN = 4.45;

const WALL_NAMES: [wall: keyof Walls, name: string][] = [
  ["deno", "Deno permissions"],
  ["landlock", "Landlock"],
  ["seccomp", "seccomp"],
  ["rlimits", "resource limits"],
  ["seatbelt", "macOS sandbox"],
];

export interface Checkup {
  files: ConfigFile[];
  servers: ServerCheck[];
  sandbox: { state: "ready" | "failed"; walls?: Walls };
  /** Of the tool definitions that a host sends to its model. */
  estimatedTokens: { before: number; after: number };
  problems: string[];
  /** What works, but perhaps not as the user means it. */
  warnings: string[];
}

/** Starts every server and a sandbox, which also leaves their caches warm. */
export async function examine(codemode: CodeMode): Promise<Checkup> {
  const gateway = await codemode.gateway;
  const { config } = gateway;
  const problems = [...config.problems.map(({ message }) => message), ...missingInputs(config.settings)];
  const warnings: string[] = [];
  const fileOf = new Map([...(config.apis ?? []), ...config.servers].map(({ name, file }) => [name, file]));
  const upstreams = gateway.sources.filter(({ name }) => fileOf.has(name));

  const findings = { problems, warnings };
  const tried = await Promise.all(
    upstreams.map(async (source) => ({
      ...(await checkServer(source, findings)),
      file: fileOf.get(source.name),
    })),
  );
  const started = await withRefusedAccounts(tried, config, gateway.store.vault, findings);
  const notLoaded = config.problems.flatMap(({ server, file }): ServerCheck[] =>
    server === undefined ? [] : [{ name: server, file, state: "not loaded" }],
  );
  // Afterwards, so that building a snapshot does not count towards the servers' start times.
  const sandbox = await checkSandbox(codemode, problems);
  problems.push(...[gateway.generation.audit?.problem ?? []].flat(), ...(await gateway.store.problems()));
  if (gateway.store.kind === "memory") problems.push(...mailbox.problems());
  const others = gateway.sources.filter((source) => !upstreams.includes(source));
  for (const source of others) await source.load().catch(() => undefined);
  for (const source of others) {
    const stored = await source.storedFailure?.();
    if (stored) warnings.push(gatewayFailureText(source, stored));
  }
  problems.push(
    ...new Set(gateway.sources.flatMap((source) => [...(source.listing()?.refused?.values() ?? [])])),
  );
  problems.push(...(await policyMistakes(config, gateway.sources)));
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
    warnings: [
      ...warnings.map(masker(config.secrets)),
      ...gateway.sources.flatMap((source) => source.listing()?.notices ?? []),
    ],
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

async function checkSandbox(codemode: CodeMode, problems: string[]): Promise<Checkup["sandbox"]> {
  try {
    // A real run, so that a bad package shows too.
    const { error } = await codemode.execute("None");
    if (error) throw error;
    const { pool, settings } = (await codemode.gateway).generation;
    const sandbox = await pool.take(bareSetup(settings));
    await sandbox.close();
    return { state: "ready", walls: sandbox.walls };
  } catch (error) {
    problems.push(`The sandbox cannot run a script: ${messageOf(error)}`);
    return { state: "failed" };
  }
}

export function checkupText(checkup: Checkup): string {
  const files = table(checkup.files.map(({ state, path }) => [state, path]));
  return `${section("Config", files)}\n\n${healthText(checkup)}`;
}

/** All but the files. */
export function healthText({ servers, sandbox, estimatedTokens, problems, warnings }: Checkup): string {
  const walls: Partial<Walls> = sandbox.walls ?? {};
  const wallRows = WALL_NAMES.filter(([wall]) => wall in walls).map(([wall, name]) => [
    name,
    walls[wall] ? "on" : "not available here",
  ]);
  const tokenRows = [
    ["without codemode", `about ${formatNumber(estimatedTokens.before)}`],
    ["with codemode", `about ${formatNumber(estimatedTokens.after)}`],
  ];
  const noServers = 'none: add "mcpServers" to a file, or name a host with --from or --profile';
  return [
    section("Servers", servers.length > 0 ? table(servers.map(serverRow)) : [noServers]),
    section("Sandbox", table([["Python", sandbox.state], ...wallRows])),
    section("Tokens of tool definitions (estimated from their length)", table(tokenRows)),
    ...(warnings.length > 0 ? [section("Warnings", warnings.map(bullet))] : []),
    problems.length > 0 ? section("Problems", problems.map(bullet)) : "No problems found.",
  ].join("\n\n");
}

function bullet(text: string): string {
  return `- ${text.replaceAll("\n", "\n    ")}`;
}

function serverRow({ name, state, at, tools, startMs, profile }: ServerCheck): string[] {
  const start = startMs === undefined || isDown(state) ? "" : `started in ${formatNumber(startMs)} ms`;
  return [
    name,
    state,
    tools === undefined ? "" : count(tools, "tool"),
    start,
    profile ? `profile ${profile}` : "",
    at ? `as of ${localTime(at)}` : "",
  ];
}

function section(title: string, lines: string[]): string {
  return [title, ...lines].join("\n  ");
}
