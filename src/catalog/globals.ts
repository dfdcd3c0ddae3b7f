import type { Binding } from "../core/sandbox.ts";
import type { ToolSource } from "../core/source.ts";
import { grouped } from "../platform/maps.ts";
import { identifier, pythonName } from "./names.ts";
import { BUILTINS, KEYWORDS, OWN_GLOBALS, STANDARD_MODULES } from "./reserved.ts";

/** The global that a server gets unless another has a better claim: "time" gives "time_mcp". */
export function serverGlobal(name: string): string {
  const written = identifier(name);
  const isTaken = [KEYWORDS, BUILTINS, STANDARD_MODULES, OWN_GLOBALS].some((names) => names.has(written));
  return isTaken || /^__.*__$/.test(written) ? `${written}_mcp` : written;
}

/** A host function may hide a builtin or a module: whoever named it meant that name. */
function functionGlobal(name: string): string {
  const written = pythonName(name);
  return OWN_GLOBALS.has(written) ? `${written}_` : written;
}

/**
 * The Python globals for `sources`. Where several want one global, an exact name gets it; among
 * aliases none does, so that a script never reaches the wrong server.
 */
export function bindingsOf(sources: readonly ToolSource[]): Binding[] {
  const claims = sources.flatMap(claimsOf);
  const rivals = grouped(claims.map((claim) => [claim.global, claim]));

  const bindings: Binding[] = [];
  const withoutGlobal = new Set<string>();
  for (const claim of claims) {
    const all = rivals.get(claim.global) ?? [];
    const winner = all.length === 1 ? claim : all.find((one) => one.global === (one.tool ?? one.server));
    if (claim === winner) bindings.push(claim);
    else if (!withoutGlobal.has(claim.server)) {
      withoutGlobal.add(claim.server);
      bindings.push({ server: claim.server, ...(claim.proxy && { proxy: true }) });
    }
  }
  return bindings;
}

function claimsOf(source: ToolSource): Binding[] {
  const server = source.name;
  if (source.exposure === "functions") {
    const tools = source.listing()?.tools ?? [];
    return tools.map(({ name }) => ({ global: functionGlobal(name), server, tool: name }));
  }
  return [{ global: serverGlobal(server), server, ...(source.toolAt && { proxy: true }) }];
}
