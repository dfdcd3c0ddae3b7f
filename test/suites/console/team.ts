import { writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import type { Page } from "playwright-core";
import { consoleOf, PATIENT, SECRET_KEY } from "../../doors/console/client.ts";
import { join, startTeam, tokensOf } from "../../doors/http/team.ts";
import { signedIn } from "./pages.ts";

interface TeamConfig {
  /** Each has the token `token-of-<name>`. */
  callers: string[];
  mcpServers?: object;
  /** Settings other than `http`. */
  codemode?: object;
  http?: object;
}

function fileOf({ callers, mcpServers = {}, codemode, http }: TeamConfig): object {
  const team = { tokens: tokensOf(...callers), secretKeys: [SECRET_KEY], ...http };
  return { mcpServers, codemode: { ...PATIENT, ...codemode, http: team } };
}

/** A team gateway for the browser tests of one file. It stops when the file ends. */
export async function startConsoleTeam(config: TeamConfig, env?: object) {
  const team = await startTeam(fileOf(config), env);
  const consoleUrl = consoleOf(team.url);
  const configFile = joinPath(team.folder, ".mcp.json");
  return {
    ...team,
    consoleUrl,
    configFile,
    /** A browser of its own in which `name` has signed in, at a route such as `#/runs`. */
    pageOf: (name: string, route = ""): Promise<Page> => signedIn(consoleUrl + route, name),
    /** A host that cannot show forms, so its runs park and wait for the console. */
    hostOf: (name: string) => join(team.url, name, { era: "legacy" }),
    /** Saves the first config with these parts replaced. The gateway follows a moment later. */
    edit(changes: Partial<TeamConfig>): void {
      writeFileSync(configFile, JSON.stringify(fileOf({ ...config, ...changes })));
    },
  };
}
