import { resultText } from "../catalog/tool-text.ts";
import type { GuestRequest, Service } from "../core/sandbox.ts";
import { check } from "./check.ts";
import { describeName, describePath, describeServer, findServer } from "./describe.ts";
import { attributeOf, matchesIn, toolsOf } from "./directory.ts";
import { search } from "./search.ts";
import type { View } from "./view.ts";

interface DescribeRequest {
  name?: string;
  server?: string;
  tool?: string | null;
  exact?: boolean;
}

/** The `catalog.*` methods. `currentView` is asked each time, since a config edit may replace the sources. */
export function catalogService(currentView: () => View): Service {
  const answer =
    <Params>(handle: (view: View, params: Params) => unknown) =>
    async ({ params }: GuestRequest<Params>) => ({ result: await handle(currentView(), params) });
  return {
    "catalog.search": answer(search),
    "catalog.describe": answer(describe),
    "catalog.names": answer(names),
    "catalog.shape": answer(shape),
    "catalog.check": answer(check),
  };
}

function describe(view: View, { name = "", server, tool, exact }: DescribeRequest): Promise<string> {
  if (server === undefined) return describeName(view, name);
  const source = findServer(view, server);
  return typeof tool === "string" ? describePath(view, source, [tool], exact) : describeServer(view, source);
}

async function names(view: View, { server }: { server: string }): Promise<string[]> {
  const source = findServer(view, server);
  const listing = source.listing() ?? (await source.load());
  return toolsOf(source, view.isVisible).map((tool) => attributeOf(listing, tool) ?? tool.name);
}

function shape(
  { directory, shapes, isVisible }: View,
  request: { server: string; tool: string },
): string | null {
  const [tool, rival] = matchesIn(directory.source(request.server)?.listing(), request.tool, false);
  const result = tool && !rival && isVisible(tool) ? shapes.resultSchema(tool) : undefined;
  return result ? resultText(result) : null;
}
