import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { conformance, type Release, runScenario } from "./runner.ts";

const client = `"${process.execPath}" "${fileURLToPath(new URL("client.mjs", import.meta.url))}"`;

/** Scenarios of the stable release that test extensions. The prerelease's `--spec-version` leaves them out itself. */
const EXTENSIONS = /^auth\/cross-app-access-/;

/** In the stable release its metadata names another issuer, which RFC 8414 forbids. The prerelease has it mended. */
const FAULTY_IN_STABLE = "auth/2025-03-26-oauth-metadata-backcompat";

const runs: [Release, string[]][] = [
  ["stable", []],
  ["next", ["--spec-version", "2025-03-26"]],
  ["next", ["--spec-version", "2025-11-25"]],
  ["next", ["--spec-version", "2026-07-28"]],
];

describe.each(runs)("client, %s release %j", async (release, flags) => {
  const { output } = await conformance(release, ["list", "--client", ...flags]);
  const scenarios = [...output.matchAll(/^ +- (\S+)/gm)].map(([, name]) => name!);

  test("has scenarios", () => expect(scenarios.length, output).toBeGreaterThan(1));

  const applies = (name: string) =>
    !EXTENSIONS.test(name) && !(release === "stable" && name === FAULTY_IN_STABLE);
  test.each(scenarios.filter(applies))("%s", async (scenario) => {
    const args = ["client", "--command", client, "--scenario", scenario, "--timeout", "100000", ...flags];
    const { passed, output, checks } = await runScenario(release, args);
    expect(
      checks.filter(({ status }) => status === "FAILURE" || status === "WARNING"),
      output,
    ).toEqual([]);
    expect(
      checks.map(({ status }) => status),
      output,
    ).toContain("SUCCESS");
    expect(passed, output).toBe(true);
  });
});
