// A server's annotations are its own claims, and policy goes by them. So a claim may make a tool's class stricter by
// itself, and only the user can make it milder. With `pinTools`, the same goes for any change to a definition.
import { messageOf } from "../platform/errors.ts";
import { stringifyJson } from "../platform/json.ts";
import type { Listing, Tool, ToolChange, ToolSource } from "../core/source.ts";
import { type Pins, pinsPath, pinsStamp, readPins, writePins } from "../state/pins.ts";
import type { SourceContext } from "./kind.ts";

const STRICTNESS = { read: 0, write: 1, destructive: 2 };

/** Gives the function that turns a source's listing into the one that the user has accepted. */
export function pinning(
  { name }: ToolSource,
  identity: unknown,
  isStrict: boolean,
  { log }: Pick<SourceContext, "log">,
): (listing: Listing) => Listing {
  const path = pinsPath(identity);
  let last: { given: Listing; pinned: Listing; stamp: number | undefined } | undefined;

  return (given) => {
    if (last?.given === given && (!last.pinned.changes || last.stamp === pinsStamp(path))) return last.pinned;
    let pins: Pins = new Map();
    try {
      pins = readPins(path);
      const stricter = given.tools.filter(
        (tool) => STRICTNESS[tool.effect] > (STRICTNESS[pins.get(tool.name)?.effect as Tool["effect"]] ?? -1),
      );
      for (const { name: tool, effect } of stricter) pins.set(tool, { ...pins.get(tool), effect });
      if (stricter.length > 0) writePins(path, pins);
    } catch (error) {
      log("warning", `The tools of "${name}" cannot be compared with those seen before. ${messageOf(error)}`);
    }
    last = { given, pinned: pinned(given, pins, isStrict, path, name), stamp: pinsStamp(path) };
    for (const notice of last.pinned.notices ?? []) log("warning", notice);
    return last.pinned;
  };
}

function pinned(listing: Listing, pins: Pins, isStrict: boolean, path: string, server: string): Listing {
  const held = `Tools of "${server}" are new or have changed, and wait until the user runs \`codemode trust\` (the "pinTools" setting).`;
  const refused = new Map(listing.refused);
  const changes: ToolChange[] = [];
  const notices: string[] = [];
  const tools = listing.tools.flatMap((tool) => {
    const { effect = tool.effect, definition = "" } = pins.get(tool.name) ?? {};
    const after = isStrict && !tool.synthetic ? definitionOf(tool) : undefined;
    if (after !== undefined && after !== definition) {
      changes.push({ tool: tool.name, before: definition, after, accept: () => accept(path, tool, after) });
      refused.set(tool.name, held);
      return [];
    }
    if (effect === tool.effect) return tool;
    changes.push({
      tool: tool.name,
      before: `effect: ${effect}`,
      after: `effect: ${tool.effect}`,
      accept: () => accept(path, tool, after),
    });
    notices.push(
      `${server}.${tool.name} now claims to be "${tool.effect}". It counts as "${effect}" until you accept that with \`codemode trust\`.`,
    );
    return { ...tool, effect, isUnannotated: false, parallel: false };
  });
  return changes.length === 0
    ? listing
    : { ...listing, tools, refused, changes, notices: [...(listing.notices ?? []), ...notices] };
}

function definitionOf({ title, description, effect, inputSchema, outputSchema }: Tool): string {
  return stringifyJson({ title, description, effect, inputSchema, outputSchema }, 2);
}

function accept(path: string, { name, effect }: Tool, definition: string | undefined): void {
  writePins(path, readPins(path).set(name, { effect, definition }));
}
