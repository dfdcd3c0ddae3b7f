import type { Walls } from "../../core/sandbox.ts";
import { count, formatNumber } from "../../core/text.ts";
import type { Checkup, ServerCheck } from "./examine.ts";

const WALL_NAMES: [wall: keyof Walls, name: string][] = [
  ["deno", "Deno permissions"],
  ["landlock", "Landlock"],
  ["seccomp", "seccomp"],
  ["rlimits", "resource limits"],
];

export function checkupText(checkup: Checkup): string {
  return [
    section("Config", table(checkup.files.map(({ state, path }) => [state, path]))),
    healthText(checkup),
  ].join("\n\n");
}

/** All but the files. */
export function healthText({ servers, sandbox, estimatedTokens, problems }: Checkup): string {
  const { walls } = sandbox;
  const wallRows = walls
    ? WALL_NAMES.map(([wall, name]) => [name, walls[wall] ? "on" : "not available here"])
    : [];
  const tokenRows = [
    ["without codemode", `about ${formatNumber(estimatedTokens.before)}`],
    ["with codemode", `about ${formatNumber(estimatedTokens.after)}`],
  ];
  return [
    section(
      "Servers",
      servers.length > 0
        ? table(servers.map(serverRow))
        : ['none: add "mcpServers" to a file, or name a host with --from or --profile'],
    ),
    section("Sandbox", table([["Python", sandbox.state], ...wallRows])),
    section("Tokens of tool definitions (estimated from their length)", table(tokenRows)),
    problems.length > 0
      ? section(
          "Problems",
          problems.map((problem) => `- ${problem.replaceAll("\n", "\n    ")}`),
        )
      : "No problems found.",
  ].join("\n\n");
}

function serverRow({ name, state, tools, startMs }: ServerCheck): string[] {
  return [
    name,
    state,
    tools === undefined ? "" : count(tools, "tool"),
    startMs === undefined ? "" : `started in ${formatNumber(startMs)} ms`,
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
