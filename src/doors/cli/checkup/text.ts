import type { Walls } from "../../../core/sandbox.ts";
import { count, formatNumber } from "../../../platform/text.ts";
import type { Checkup, ServerCheck } from "./examine.ts";

const WALL_NAMES: [wall: keyof Walls, name: string][] = [
  ["deno", "Deno permissions"],
  ["landlock", "Landlock"],
  ["seccomp", "seccomp"],
  ["rlimits", "resource limits"],
  ["seatbelt", "macOS sandbox"],
];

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

function serverRow({ name, state, tools, startMs, profile }: ServerCheck): string[] {
  const start = startMs === undefined ? "" : `started in ${formatNumber(startMs)} ms`;
  return [
    name,
    state,
    tools === undefined ? "" : count(tools, "tool"),
    start,
    profile ? `profile ${profile}` : "",
  ];
}

function section(title: string, lines: string[]): string {
  return [title, ...lines].join("\n  ");
}

function table(rows: string[][]): string[] {
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widthOf(column)))
      .join("  ")
      .trimEnd(),
  );
}
