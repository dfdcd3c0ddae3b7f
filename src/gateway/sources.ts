import type { Config, Overrides } from "../core/config.ts";
import type { ToolSource } from "../core/source.ts";
import type { Declaration, SourceContext } from "../sources/kind.ts";
import { type Given, SOURCE_KINDS } from "../sources/kinds.ts";
import { withOverrides } from "../sources/overrides.ts";
import { PinnedListing } from "../sources/pins.ts";
import type { Keep } from "./reconciler.ts";
import { ByCaller } from "../platform/maps.ts";

/** Gives the function that finds a caller's sources. Most are the same for all callers. */
export function openSources(
  declarations: Declaration[],
  context: SourceContext,
  keep: Keep,
): (caller: string | undefined) => ToolSource[] {
  const { pinTools } = context.config().settings;
  const opened = declarations.map((declaration) => {
    const { name, builtFrom, overrides, identity, isPerCaller } = declaration;
    const sources = keep(
      `source ${name}`,
      [builtFrom, isPerCaller],
      () => new ByCaller((caller) => declaration.open(name, { ...context, caller })),
    );
    const shape = (source: ToolSource, rules: Overrides): ToolSource =>
      withOverrides(
        source,
        rules,
        identity === undefined ? undefined : new PinnedListing(source, identity, pinTools, context),
      );
    const shaped =
      overrides &&
      keep(
        `overrides ${name}`,
        [builtFrom, isPerCaller, overrides, pinTools],
        () => new ByCaller((caller) => shape(sources.of(caller), overrides)),
      );
    return (caller: string | undefined) => (shaped ?? sources).of(isPerCaller ? caller : undefined);
  });
  return (caller) => opened.map((sourceOf) => sourceOf(caller));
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
