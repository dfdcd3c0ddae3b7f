import { readFileSync } from "node:fs";
import { join } from "node:path";
import picomatch from "picomatch";
import { beforeAll, describe, expect, test } from "vitest";
import { packageRoot } from "../../../src/platform/paths.ts";
import { startTeam } from "../../doors/http/team.ts";
import { mockServer } from "../../support/servers.ts";
import { conformance, type Release, runScenario } from "./runner.ts";

const LEGACY = ["server-initialize", "ping", "logging-set-level"];
const MODERN = ["server-stateless", "http-header-validation", "caching", "server-sse-multiple-streams"];
const BOTH = ["tools-list", "prompts-list", "dns-rebinding-protection"];

const runs: [Release, string[], string[]][] = [
  ["stable", [], [...LEGACY, ...BOTH]],
  ["next", ["--spec-version", "2025-11-25"], [...LEGACY, ...BOTH]],
  ["next", ["--spec-version", "2026-07-28"], [...MODERN, ...BOTH]],
];

/** Checks that need resources, or a test tool of the suite's own. All others of their scenario must pass. */
const UNTESTABLE: Record<string, string[]> = {
  caching: ["sep-2549-resources-list-caching-hints", "sep-2549-resources-templates-list-caching-hints"],
  "server-stateless": [
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
  ],
};

/** The names and globs in the first column of the manual's table of what does not apply. */
function documentedExceptions(): string[] {
  const [, section = ""] = readFileSync(join(packageRoot, "docs/architecture.md"), "utf8").split(
    "### As a server",
  );
  const cells = section.match(/^\|[^|]*/gm) ?? [];
  return cells.flatMap((cell) => Array.from(cell.matchAll(/`(.*?)`/g), ([, name]) => name!));
}

let url: string;
beforeAll(async () => void ({ url } = await startTeam({ mcpServers: { mock: mockServer("--extras") } })));

describe.each(runs)("server, %s release %j", (release, flags, scenarios) => {
  test.each(scenarios)("%s", async (scenario) => {
    const { output, checks } = await runScenario(release, [
      "server",
      "--url",
      url,
      "--scenario",
      scenario,
      ...flags,
    ]);
    const idsOf = (...statuses: string[]) =>
      checks.filter(({ status }) => statuses.includes(status)).map(({ id }) => id);
    expect(idsOf("FAILURE", "WARNING"), output).toEqual(UNTESTABLE[scenario] ?? []);
    expect(idsOf("SUCCESS"), output).not.toEqual([]);
  });

  test("the manual gives a reason for every other scenario", async () => {
    const { output } = await conformance(release, ["list", "--server", ...flags]);
    const listed = Array.from(output.matchAll(/^ +- (\S+)/gm), ([, name]) => name!);
    const isExcused = picomatch(documentedExceptions());
    expect(listed).toEqual(expect.arrayContaining(scenarios));
    expect(listed.filter((name) => !scenarios.includes(name) && !isExcused(name))).toEqual([]);
  });
});
