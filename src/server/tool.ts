import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Tool as McpTool } from "@modelcontextprotocol/server";
import { CodemodeError } from "../core/errors.ts";
import { packageRoot } from "../core/paths.ts";
import type { Caller, RunRequest } from "../execution/caller.ts";
import type { Gateway } from "../gateway.ts";
import { ownSchema } from "../validation/own-schemas.ts";
import { problemText } from "../validation/problems.ts";
import { configNotes } from "./config-notes.ts";
import { describeExecuteCode } from "./description.ts";

export const TOOL_NAME = "execute_code";
const SCHEMA_FILE = "execute-code.json";

export function toolDefinition(gateway: Gateway, caller: Caller): McpTool {
  const { registry, settings, config, sources } = gateway;
  const notes = configNotes(config, sources);
  return {
    name: TOOL_NAME,
    description: describeExecuteCode(registry, settings, { isVisible: caller.policy.isVisible, notes }),
    inputSchema: JSON.parse(readFileSync(join(packageRoot, "schemas", SCHEMA_FILE), "utf8")),
    // Never read-only: some hosts would then skip their confirmation.
    annotations: { readOnlyHint: false },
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
  throw new CodemodeError(
    "usage",
    `Bad arguments: ${problems.join("; ")}. The form is ${TOOL_NAME}({ code, session?, timeout?, resume?, cancel? }).`,
  );
}
