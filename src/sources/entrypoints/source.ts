import { untilAborted } from "../../platform/abort.ts";
import { CodemodeError } from "../../core/errors.ts";
import { stringifyJson } from "../../platform/json.ts";
import { grouped } from "../../platform/maps.ts";
import { stampOf } from "../../platform/disk.ts";
import type { EntrypointTool } from "../../core/settings.ts";
import { asCached, type Listing, type SourceStatus, type Tool, type ToolSource } from "../../core/source.ts";
import { namedSettings, targetOf } from "../../core/target.ts";
import { withHealth } from "../health/last-use.ts";
import type { SourceContext, SourceKind } from "../kind.ts";
import { beginUse } from "../health/uses.ts";
import type { Entrypoint } from "./entrypoint.ts";
import type { Workers } from "./workers.ts";

/** A refused file is read again after this long even if it is unchanged, since the cause may lie elsewhere. */
const RETRY_AFTER_MS = 5000;

/** Entrypoints that one worker can describe, since they share a file and variables. */
interface Group {
  members: Entrypoint[];
  reading?: { stamp: string; atMs: number; tools: Tool[]; refused: [name: string, message: string][] };
}

export const entrypointKind: SourceKind = (config) => {
  const { settings } = config;
  const { tools, memoryLimit, denoPath, packages, autoLoadPackages, pyodideMirror, packageIndex } = settings;
  if (Object.keys(tools).length === 0) return [];
  const builtFrom = [tools, memoryLimit, denoPath, packages, autoLoadPackages, pyodideMirror, packageIndex];
  const parts = Object.entries(tools).flatMap(([name, { entrypoint, capabilities }]) => [
    [name, entrypoint],
    ...Object.entries(namedSettings(`${name}.env`, capabilities.env)),
  ]);
  return [
    {
      name: "local",
      yieldsName: true,
      builtFrom,
      target: () => targetOf(Object.fromEntries(parts), tools, config),
      open: (name, context) => withHealth(context, (own) => localTools(name, tools, own)),
    },
  ];
};

/** The user's entrypoints. A worker reads each one's schema, and does so again after its file has changed. */
function localTools(
  name: string,
  declared: Record<string, EntrypointTool>,
  context: SourceContext,
): ToolSource {
  const entrypoints = Object.entries(declared).map(([name, { entrypoint, ...rest }]): Entrypoint => {
    const colon = entrypoint.lastIndexOf(":");
    return { ...rest, name, file: entrypoint.slice(0, colon), target: entrypoint.slice(colon + 1) };
  });
  const byWorker = grouped(
    entrypoints.map((each) => [stringifyJson([each.file, each.capabilities.env]), each]),
  );
  const groups = [...byWorker.values()].map((members): Group => ({ members }));
  let status: SourceStatus | undefined;
  let workers: Promise<Workers> | undefined;
  let live: Listing | undefined;
  let loading: Promise<Listing> | undefined;

  /** The code that runs workers is loaded when it is first needed. */
  const openWorkers = (): Promise<Workers> =>
    (workers ??= import("./workers.ts").then(({ Workers }) => new Workers(context)));

  async function read({ members }: Group): Promise<Group["reading"]> {
    const stamp = stampOf(members[0]!.file);
    const [opened, { register }] = await Promise.all([openWorkers(), import("./registration.ts")]);
    return { stamp, ...(await register(name, members, opened)), atMs: performance.now() };
  }

  async function refresh(): Promise<Listing> {
    const startMs = performance.now();
    const due = groups.filter((group) => hasChanged(group) || isWorthRetrying(group));
    if (due.length === 0 && live) return live;
    const endUse = beginUse(context, "start");
    const readings = await Promise.all(due.map(read));
    context.signal.throwIfAborted();
    due.forEach((group, index) => (group.reading = readings[index]));

    const refused = new Map(groups.flatMap(({ reading }) => reading?.refused ?? []));
    for (const [tool, message] of refused)
      if (live?.refused?.get(tool) !== message) context.log(context.lazy ? "debug" : "warning", message);
    const tools = groups.flatMap(({ reading }) => reading?.tools ?? []);
    live = { tools, prompts: [], cached: false, ...(refused.size > 0 && { refused }) };
    status = { state: "ready", startMs: performance.now() - startMs };
    const reason = [...new Set(refused.values())].join("\n") || undefined;
    endUse({ state: tools.length > 0 ? "ready" : "failed", reason });
    context.onChange();
    return live;
  }

  return {
    name,
    exposure: "object",
    isQuickToList: true,
    status: () => status ?? { state: workers ? "starting" : "idle" },
    listing: () => live && (groups.some(hasChanged) ? asCached(live) : live),
    load: () => (loading ??= refresh().finally(() => (loading = undefined))),
    async call(tool, args, call) {
      const entrypoint = entrypoints.find((each) => each.name === tool.name);
      if (!entrypoint) throw new CodemodeError("name", `${name} no longer has "${tool.name}".`);
      const opened = await untilAborted(openWorkers(), call.signal);
      const endUse = beginUse(context, "call");
      try {
        const result = await opened.call(entrypoint, tool, args, call);
        endUse({ state: "ready" });
        return result;
      } catch (error) {
        // Each call has a worker to itself, so only one that could not start says anything of the next call.
        if (error instanceof CodemodeError && error.code === "upstream")
          endUse(
            error.details.mayHaveRun
              ? { state: "reachable", reason: `The worker of ${name}.${tool.name} ended during a call.` }
              : {
                  state: "failed",
                  reason: `The worker of ${name}.${tool.name} could not start. The run's error has the cause.`,
                },
          );
        throw error;
      }
    },
    // Calls that are in flight finish.
    close: async () => (await workers)?.close(),
  };
}

function hasChanged({ members, reading }: Group): boolean {
  return reading?.stamp !== stampOf(members[0]!.file);
}

function isWorthRetrying({ reading }: Group): boolean {
  return !!reading?.refused.length && performance.now() - reading.atMs > RETRY_AFTER_MS;
}
