import type { Command } from "commander";
import { examine } from "../../../catalog/discovery/arguments.ts";
import { usageError } from "../../../core/errors.ts";
import type { HostRule } from "../../../core/host-rules.ts";
import { isObject, jsonIn, stringifyJson } from "../../../platform/json.ts";
import { classed, fullName, type Tool } from "../../../core/source.ts";
import type { Gateway } from "../../../gateway/gateway.ts";
import { verdictWithParts } from "../../../runs/decide/checks.ts";
import { exceptionFor, exceptions, removeException } from "../../../ledger/exceptions.ts";
import { addConfigFlags, type CommonFlags } from "../config-flags.ts";
import { openCodeMode } from "../open.ts";
import { print, printJson, tell } from "../terminal.ts";

interface Flags extends CommonFlags {
  remove?: string;
}

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Say which rule decides a call. Without a tool, list the rules and the stored exceptions.")
    .argument("[tool]", "such as github.create_issue")
    .argument("[arguments]", "the call's arguments, as a JSON object", "{}")
    .option("--caller <name>", "judge for this caller of a team gateway")
    .option("--remove <id>", "remove an exception that `approve --always` stored")
    .option("--json", "print JSON")
    .action(async (tool: string | undefined, args: string, flags: Flags) => {
      await using codemode = openCodeMode(flags);
      const gateway = await codemode.gateway;
      if (flags.remove !== undefined) await remove(gateway, flags.remove);
      else await (tool === undefined ? list(gateway, flags) : explain(gateway, tool, args, flags));
    });
}

async function remove({ store }: Gateway, id: string): Promise<void> {
  if (!(await removeException(store.lastingVault, id)))
    throw usageError(`There is no exception ${id}. \`codemode policy\` lists them.`);
  tell(`Removed the exception ${id}.`);
}

async function list(
  { settings: { policies: layers, readOnly }, store }: Gateway,
  { json }: Flags,
): Promise<void> {
  const stored = (await exceptions(store.lastingVault)).map(({ target: _target, ...shown }) => shown);
  if (json) return printJson({ readOnly, policies: layers, exceptions: stored });
  const lines = [
    ...(readOnly ? ["The gateway is read-only."] : []),
    ...layers.flatMap((layer) => [
      `${layer.source}${layer.caller === undefined ? "" : `, for ${layer.caller}`}`,
      ...(["deny", "ask", "allow"] as const).flatMap((action) =>
        layer[action].map((rule) => `  ${action.padEnd(5)}  ${stringifyJson(rule)}`),
      ),
      ...(layer.hostApprovals ? ["  except for what the host has approved"] : []),
      ...(layer.askForHost
        ? ["  ask    what the host would have asked about, where it approves execute_code"]
        : []),
      ...(layer.host?.servers ?? []).flatMap(({ name, rules }) =>
        rules.map((rule) => hostRuleLine(name, rule)),
      ),
      ...(layer.host?.servers.some(({ guardsBuildFiles }) => guardsBuildFiles)
        ? ["  ask    before a build file is changed"]
        : []),
    ]),
    ...(stored.length > 0 ? ["Approved for good (remove one with --remove ID)"] : []),
    ...stored.map(({ id, tool, arguments: args, any, caller }) => {
      const free = any.length > 0 ? `, with any ${any.join(" and ")}` : "";
      return `  ${id}  ${tool} ${stringifyJson(args)}${free}${caller ? `, for ${caller}` : ""}`;
    }),
  ];
  print(lines.join("\n") || "There is no policy, so every call is allowed.");
}

/** For each tool, the first of these lines that fits it decides. */
function hostRuleLine(server: string, { action, tool, only, source }: HostRule): string {
  const word = action === "prompt" ? "usual" : action;
  return `  ${word.padEnd(5)}  ${stringifyJson(`${server}.${tool}`)}${only ? ` (${only} tools)` : ""}, from ${source}`;
}

async function explain(gateway: Gateway, name: string, text: string, { caller, json }: Flags): Promise<void> {
  const written = jsonIn(text);
  if (!isObject(written)) throw usageError(`The arguments must be a JSON object, such as '{"id": 1}'.`);
  const { policies, targetOf } = gateway.generation;
  const named = await toolNamed(gateway, name);
  // Rules judge what is sent, which may have other names than the call as it is written.
  const args = examine(named, [], written).args;
  const tool = classed(named, args);
  const verdict = verdictWithParts({ tool, args }, gateway.generation, (part, given) =>
    policies.of(caller).judge(part, given && { args: given }),
  );
  const call = { tool: fullName(tool), caller, arguments: args };
  const exception =
    verdict.action === "ask"
      ? await exceptionFor(gateway.store.lastingVault, call, targetOf(tool.server))
      : undefined;
  const decided: Partial<typeof verdict> = exception
    ? { action: "allow", reason: `it was approved for good, as exception ${exception}` }
    : verdict;
  const { action, reason, rule, source, doubt } = decided;
  const facts = { tool: call.tool, effect: tool.effect, action, reason, rule, source, doubt, exception };
  if (json) return printJson(facts);
  const where = rule ? ` in ${source}` : ` (from ${source})`;
  print(`${action}: ${call.tool}, because ${reason}${source ? where : ""}.${doubt ? ` ${doubt}.` : ""}`);
}

async function toolNamed({ registry, sources }: Gateway, written: string): Promise<Tool> {
  // A server's name may hold dots too.
  const server =
    sources.find(({ name }) => written.startsWith(`${name}.`))?.name ?? written.split(".")[0] ?? "";
  const source = registry.matches(server)[0]?.name ?? server;
  return registry.resolve(source, written.slice(server.length + 1), false);
}
