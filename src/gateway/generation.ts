import { Registry } from "../catalog/discovery/registry.ts";
import { ShapeStore } from "../catalog/discovery/shape-store.ts";
import type { TypeChecker } from "../catalog/typecheck/checker.ts";
import { type Config, type Overrides, protectedConfigPaths } from "../core/config.ts";
import type { Workspace } from "../core/workspace.ts";
import { stringifyJson } from "../platform/json.ts";
import { mayCover } from "../runs/policy/names.ts";
import { Policies } from "../runs/policy/policy.ts";
import type { Generation } from "../runs/runtime.ts";
import { Pool } from "../sandbox/pool.ts";
import { sealedFilesOf } from "../services/files/sealed.ts";
import { createWorkspace } from "../services/files/workspace.ts";
import { packageService } from "../services/packages/service.ts";
import type { Declaration, SourceContext } from "../sources/kind.ts";
import { type Given, SOURCE_KINDS } from "../sources/kinds.ts";
import { AuditLog } from "../ledger/audit/writer.ts";
import { folderTarget, type Target } from "../core/target.ts";
import type { Keep } from "./reconciler.ts";
import { type Belongings, type Owner, UNNAMED } from "./belongings.ts";
import { entryOf, remembered } from "../platform/maps.ts";
import type { Tool, ToolSource } from "../core/source.ts";
import { withOverrides } from "../sources/overrides.ts";
import { withPins } from "../sources/pins.ts";

/** What lasts as long as the gateway. */
export type Lasting = Omit<SourceContext, "pool" | "packageService">;

/** Builds all that follows from one config. Each `keep` says which edits replace that part. */
export function buildGeneration(
  config: Config,
  given: Given[],
  lasting: Lasting,
  keep: Keep,
  belongings: Belongings,
): Generation {
  const { settings, secrets } = config;
  const { log, spares, signal } = lasting;
  const { memoryLimit, denoPath, outputDir, files, mounts, readOnly, maxDiskWrite } = settings;
  const ofFiles = [outputDir, files, mounts, readOnly, maxDiskWrite];
  const { state, env, globals, packages, autoLoadPackages, recursionLimit, maxNesting } = settings;
  const ofPython = [state, env, globals, packages, autoLoadPackages, recursionLimit, maxNesting];

  // The pool comes first, since a sandbox takes longest to start.
  const idleMs = (): number => lasting.config().settings.sandboxIdleTimeout * 1000;
  const pool = keep(
    "pool",
    [memoryLimit, denoPath],
    () => new Pool({ memoryLimit, denoPath, log, spares, idleMs }),
  );
  const workspaceOf = ({ name: caller }: Owner): Workspace =>
    createWorkspace({
      settings,
      caller,
      projects: config.projects,
      protectedPaths: () => protectedConfigPaths(lasting.config()),
      sealedFiles: () => sealedFilesOf(lasting.config()),
      programs: () => lasting.config().settings,
    });
  const workspaces = keep("workspaces", ofFiles, () => belongings.byCaller(workspaceOf));
  const shapes = keep("shapes", null, () => belongings.byCaller(({ name }) => new ShapeStore(log, name)));
  const context = { ...lasting, pool, packageService: packageService({ settings, pool, log, signal }) };
  const declarations = declareSources(config, given);
  const sourcesOf = openSources(declarations, context, keep, belongings);
  const personal = new Set(declarations.filter((each) => each.isPerCaller).map(({ name }) => name));
  const targets = new Map<string, Target>();
  const checker = keep("type checker", null, lazyChecker);

  const viewOf = remembered((owner: Owner): Generation => {
    const shapesOf = (tool: Tool): ShapeStore => shapes.of(personal.has(tool.server) ? owner : UNNAMED);
    const registry = new Registry(
      sourcesOf(owner),
      config.problems,
      {
        learn: (tool, result) => shapesOf(tool).learn(tool, result),
        resultSchema: (tool) => shapesOf(tool).resultSchema(tool),
      },
      config.barred,
    );
    return {
      ...shared,
      registry,
      checkTypes: async (code, variables, stop) =>
        (await checker.load()).assertTypes(registry, code, { variables, signal: stop }),
    };
  });
  const shared: Omit<Generation, "registry" | "checkTypes"> = {
    of: (caller) => viewOf(belongings.ownerOf(caller)),
    config,
    settings,
    policies: new Policies(settings),
    pool,
    service: context.packageService,
    audit: settings.audit
      ? keep(
          "audit",
          [secrets, settings.auditRetention, settings.maxAuditSize],
          () => new AuditLog(secrets, log, settings),
        )
      : undefined,
    sandboxKey: stringifyJson([memoryLimit, denoPath, ofPython, ofFiles]),
    targetOf: (server) =>
      entryOf(
        targets,
        server,
        () => declarations.find(({ name }) => name === server)?.target?.() ?? folderTarget(server, config),
      ),
    workspaceOf: (caller) => workspaces.of(belongings.ownerOf(caller)),
  };
  return shared.of(undefined);
}

/** One type checker serves all generations. Its code is loaded by the first check. */
function lazyChecker(): { load(): Promise<TypeChecker>; close(): Promise<void> } {
  let checker: Promise<TypeChecker> | undefined;
  return {
    load: () =>
      (checker ??= import("../catalog/typecheck/checker.ts").then((code) => new code.TypeChecker())),
    close: async () => (await checker)?.close(),
  };
}

/** Gives the function that finds a caller's sources. Most are the same for all callers. */
function openSources(
  declarations: Declaration[],
  context: SourceContext,
  keep: Keep,
  belongings: Belongings,
): (owner: Owner) => ToolSource[] {
  const { settings, servers } = context.config();
  const { pinTools, expose = [] } = settings;
  const opened = declarations.map((declaration) => {
    const { name, builtFrom, overrides, identity, isPerCaller } = declaration;
    // A server may change its tools when it hears that apps are shown, so it is told only where that is true.
    const showsApps =
      context.showsApps === true &&
      expose.some((glob) => mayCover(glob, name)) &&
      servers.some((server) => server.name === name);
    const sources = keep(`source ${name}`, [builtFrom, isPerCaller, showsApps], () =>
      belongings.byCaller(({ name: caller }) =>
        declaration.open(name, { ...context, caller, showsApps, roots: () => context.roots(name) }),
      ),
    );
    const shape = (source: ToolSource, rules: Overrides): ToolSource =>
      withOverrides(identity === undefined ? source : withPins(source, identity, pinTools, context), rules);
    const shaped =
      overrides &&
      keep(`overrides ${name}`, [builtFrom, isPerCaller, showsApps, overrides, pinTools], () =>
        belongings.byCaller((owner) => shape(sources.of(owner), overrides)),
      );
    return (owner: Owner) => (shaped ?? sources).of(isPerCaller ? owner : UNNAMED);
  });
  return (owner) => opened.map((sourceOf) => sourceOf(owner));
}

/** Opens nothing, so it can be called first to have a bad function or proxy refused before anything changes. */
export function declareSources(config: Config, given: Given[]): Declaration[] {
  const declarations = SOURCE_KINDS.flatMap((kind) => kind(config, given));
  // The user's own server keeps its name, so that their scripts and policy go on meaning it.
  const owners = new Map<string, Declaration>();
  for (const each of declarations)
    if (!each.yieldsName && !owners.has(each.name)) owners.set(each.name, each);
  return declarations.flatMap((each) => {
    if (!each.yieldsName) return owners.get(each.name) === each ? each : [];
    let { name } = each;
    while (owners.has(name)) name += "_";
    owners.set(name, each);
    return { ...each, name };
  });
}
