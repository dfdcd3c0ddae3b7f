import { resultText } from "../tool-text.ts";
import type { GuestRequest, Service } from "../../core/sandbox.ts";
import { check } from "./check.ts";
import { describeName, describePath, describeServer, findServer } from "./describe.ts";
import { type Catalog, matchesIn, toolsOf } from "./directory.ts";
import { search } from "./search.ts";
import { toolNames } from "../names.ts";
import { parametersOf } from "../parameters.ts";
import { admits } from "../types.ts";

interface DescribeRequest {
  name?: string;
  server?: string;
  tool?: string | null;
  exact?: boolean;
}

/** The `catalog.*` methods. */
export function catalogService(catalog: Catalog): Service {
  const answer =
    <Params>(handle: (catalog: Catalog, params: Params) => unknown) =>
    async ({ params }: GuestRequest<Params>) => ({ result: await handle(catalog, params) });
  return {
    "catalog.search": answer(search),
    "catalog.describe": answer(describe),
    "catalog.names": answer(names),
    "catalog.parameters": answer(parameters),
    "catalog.shape": answer(shape),
    "catalog.check": answer(check),
  };
}

function describe(catalog: Catalog, { name = "", server, tool, exact }: DescribeRequest): Promise<string> {
  if (server === undefined) return describeName(catalog, name);
  const source = findServer(catalog, server);
  return typeof tool === "string"
    ? describePath(catalog, source, [tool], exact)
    : describeServer(catalog, source);
}

async function names(catalog: Catalog, { server }: { server: string }): Promise<string[]> {
  const source = findServer(catalog, server);
  const listing = source.listing() ?? (await source.load());
  return toolsOf(source, catalog.isVisible).map(
    (tool) => toolNames(listing).spelling(tool.name) ?? tool.name,
  );
}

/** What `codemode.paginate` needs to know of a tool that has just been called. */
function parameters(
  { directory, isVisible }: Catalog,
  request: { server: string; tool: string; exact: boolean },
): object[] {
  const [tool] = matchesIn(directory.source(request.server)?.listing(), request.tool, request.exact);
  if (!tool || !isVisible(tool)) return [];
  return parametersOf(tool).list.map(({ key, type, schema }) => ({
    key,
    default: schema.default ?? null,
    isText: admits(type, "str", "literal"),
    isNumber: admits(type, "int", "float"),
  }));
}

function shape(
  { directory, shapes, isVisible }: Catalog,
  request: { server: string; tool: string },
): string | null {
  const [tool, rival] = matchesIn(directory.source(request.server)?.listing(), request.tool, false);
  const result = tool && !rival && isVisible(tool) ? shapes.resultSchema(tool) : undefined;
  return result ? resultText(result) : null;
}
