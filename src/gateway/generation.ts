import { Registry } from "../catalog/discovery/registry.ts";
import { ShapeStore } from "../catalog/discovery/shape-store.ts";
import { LazyChecker } from "../catalog/typecheck/lazy-checker.ts";
import type { Config } from "../core/config.ts";
import { stringifyJson } from "../platform/json.ts";
import { Policies } from "../runs/policy/policy.ts";
import type { Generation } from "../runs/runtime.ts";
import { Pool } from "../sandbox/pool.ts";
import { Workspaces } from "../services/files/workspaces.ts";
import { packageService } from "../services/packages/service.ts";
import type { SourceContext } from "../sources/kind.ts";
import type { Given } from "../sources/kinds.ts";
import { AuditLog } from "../ledger/audit/writer.ts";
import { NO_TARGET } from "../core/target.ts";
import type { Keep } from "./reconciler.ts";
import { declareSources, openSources } from "./sources.ts";
import { ByCaller, entryOf } from "../platform/maps.ts";
import type { Tool } from "../core/source.ts";

/** What lasts as long as the gateway. */
export type Lasting = Omit<SourceContext, "pool" | "packageService">;

/** Builds all that follows from one config. Each `keep` says which edits replace that part. */
export function buildGeneration(config: Config, given: Given[], lasting: Lasting, keep: Keep): Generation {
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
  const workspaces = keep("workspaces", ofFiles, () => new Workspaces(config, lasting.config));
  const shapes = keep("shapes", null, () => new ByCaller((caller) => new ShapeStore(log, caller)));
  const context = { ...lasting, pool, packageService: packageService({ settings, pool, log, signal }) };
  const declarations = declareSources(config, given);
  const sourcesOf = openSources(declarations, context, keep);
  const personal = new Set(declarations.filter((each) => each.isPerCaller).map(({ name }) => name));
  const targets = new Map(declarations.map(({ name, target }) => [name, target]));
  const checker = keep("type checker", null, () => new LazyChecker());

  const views = new Map<string | undefined, Generation>();
  const viewOf = (caller: string | undefined): Generation => {
    const shapesOf = (tool: Tool): ShapeStore => shapes.of(personal.has(tool.server) ? caller : undefined);
    const registry = new Registry(sourcesOf(caller), config.problems, {
      learn: (tool, result) => shapesOf(tool).learn(tool, result),
      resultSchema: (tool) => shapesOf(tool).resultSchema(tool),
    });
    return {
      ...shared,
      registry,
      checkTypes: (code, variables, stop) => checker.assertTypes(registry, code, { variables, signal: stop }),
    };
  };
  const shared: Omit<Generation, "registry" | "checkTypes"> = {
    of: (caller) => entryOf(views, caller, viewOf),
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
    targetOf: (server) => targets.get(server) ?? NO_TARGET,
    workspaceOf: (caller) => workspaces.of(caller),
  };
  return shared.of(undefined);
}
