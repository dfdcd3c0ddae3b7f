import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Tool as McpTool } from "@modelcontextprotocol/server";
import { usageError } from "../../core/errors.ts";
import { packageRoot } from "../../platform/paths.ts";
import type { Caller, RunRequest } from "../../runs/callers/caller.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { ownSchema } from "../../validation/own-schemas.ts";
import { problemText } from "../../validation/problems.ts";
import { problemsForCallers } from "../../core/config.ts";
import { configNotes, describeExecuteCode } from "./description.ts";
import { serversFor } from "./headline.ts";
import { pointerTo, withInstructions } from "./instruction-quotes.ts";
import { comparePins, loadBriefly } from "../../catalog/discovery/loading.ts";

export const TOOL_NAME = "execute_code";
export const REQUEST_FORM = `The form is ${TOOL_NAME}({ code, session?, timeout?, resume?, cancel?, plan? }).`;
const SCHEMA_FILE = "execute-code.json";

/** Some hosts read the description only once, and local tools have no cached listing to put in it. */
export async function loadForDescription({ generation }: Gateway, caller: Caller): Promise<unknown> {
  const { registry, settings } = generation.of(caller.name);
  if (settings.pinTools) await comparePins(registry.sources);
  const due = registry.sources.filter((each) => each.isQuickToList && !each.listing());
  return Promise.all(due.map((each) => loadBriefly(each, true)));
}

export function toolDefinition(gateway: Gateway, caller: Caller): McpTool {
  const generation = gateway.generation.of(caller.name);
  const { registry, settings, config } = generation;
  const servers = serversFor(caller);
  const problems = caller.name === undefined ? config.problems : problemsForCallers(config.problems);
  const notes = configNotes({ ...config, problems }, registry.sources);
  const save = registry
    .sourceWith("own")
    .listing()
    ?.tools.find(({ name }) => name === "save");
  const maySave = !!config.scripts?.saveTo || (caller.name !== undefined && !!config.scripts?.places.length);
  return {
    name: TOOL_NAME,
    description: describeExecuteCode(registry, settings, {
      isVisible: caller.policy.isVisible,
      servers,
      pointer: pointerTo(withInstructions(servers, generation), generation),
      notes,
      hasApis: !!config.apis?.length,
      maySave: maySave && !!save && caller.policy.isVisible(save),
    }),
    inputSchema: JSON.parse(readFileSync(join(packageRoot, "schemas", SCHEMA_FILE), "utf8")),
    // Never read-only: some hosts would then skip their confirmation.
    annotations: { readOnlyHint: false },
    execution: { taskSupport: "optional" },
    // Keeps Claude Code from hiding the tool behind its own search.
    _meta: { "anthropic/alwaysLoad": true },
  };
}

/** Some models send every property, with null for those that they mean to leave out. */
export function readRequest(input: object = {}): RunRequest {
  const request = Object.fromEntries(
    Object.entries(input).filter(([, value]) => value !== null && value !== undefined),
  );
  const problems = ownSchema(SCHEMA_FILE)(request).map((problem) => problemText(problem));
  if (problems.length === 0) return request;
  throw usageError(`Bad arguments: ${problems.join("; ")}. ${REQUEST_FORM}`);
}
