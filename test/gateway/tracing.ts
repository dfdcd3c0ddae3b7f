import { expect } from "vitest";
import { eventually } from "../doors/http/team.ts";
import { description, get, inFile, recordingServer } from "../sources/api/stage.ts";
import { LegacyServer, serve } from "../sources/mcp/web.ts";
import { startHost } from "../support/host.ts";

const [TRACE, PARENT] = ["ab".repeat(16), "cd".repeat(8)];

/** Runs one script under a host's trace, and checks the OTLP JSON that has reached the receiver, which `batches` gives. */
export async function expectOneTrace(env: Record<string, string>, batches: () => any[]) {
  const [api, server] = [await recordingServer(), new LegacyServer()];
  const mcp = await serve(server.handle);
  const apis = { shop: { openapi: inFile(description({ "/orders": get("orders") })), baseUrl: api.origin } };
  const config = {
    mcpServers: { crm: { url: mcp.origin } },
    codemode: { apis, policy: { deny: ["crm.write"] } },
  };
  const { client } = await startHost({
    config,
    env: { OTEL_SERVICE_NAME: "gateway", OTEL_BSP_SCHEDULE_DELAY: "10", ...env },
  });
  const code =
    'await crm.echo(text="private-text")\nawait shop.orders()\nawait crm.write(text="private-text")';
  await client.callTool({
    name: "execute_code",
    arguments: { code },
    _meta: { traceparent: `00-${TRACE}-${PARENT}-01` },
  });
  // A gateway that ends waits only briefly for its receiver, so it stays up until the run's span has arrived.
  await eventually(() => expect(JSON.stringify(batches())).toContain("execute_code"));

  const resources = batches().flatMap((batch) => batch.resourceSpans ?? []);
  const valuesOf = ({ attributes }: any) =>
    Object.fromEntries(attributes.map(({ key, value }: any) => [key, value.stringValue]));
  const spans = resources
    .flatMap(({ scopeSpans }) => scopeSpans[0].spans)
    .map((span) => ({ ...span, ...valuesOf(span) }));
  const inRun = { traceId: TRACE, parentSpanId: spans[3]?.spanId, kind: 3, "mcp.method.name": "tools/call" };
  expect(spans).toMatchObject([
    { ...inRun, name: "tools/call echo", "gen_ai.tool.name": "echo", "codemode.server": "crm" },
    { ...inRun, name: "tools/call orders" },
    { ...inRun, name: "tools/call write", "error.type": "denied", status: { code: 2 } },
    { traceId: TRACE, parentSpanId: PARENT, kind: 2, name: "tools/call execute_code", status: { code: 2 } },
  ]);
  expect(valuesOf(resources[0].resource)["service.name"]).toBe("gateway");
  expect(server.lastMeta.traceparent).toBe(`00-${TRACE}-${spans[0].spanId}-01`);
  expect(api.last().headers.traceparent).toBe(`00-${TRACE}-${spans[1].spanId}-01`);
  expect(JSON.stringify(resources)).not.toContain("private-text");
}
