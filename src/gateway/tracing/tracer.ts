// Spans follow OpenTelemetry's conventions for MCP. No global provider is set, so a program that embeds codemode
// keeps its own.
import { setTimeout as sleep } from "node:timers/promises";
import type { Attributes, Span } from "@opentelemetry/api";
import { messageOf } from "../../platform/errors.ts";
import type { Log } from "../../core/log.ts";
import { version } from "../../platform/paths.ts";
import type { TraceContext } from "../../core/source.ts";
import type { Tracer } from "../../core/tracing.ts";

/** A collector that is down must not keep the gateway from ending. */
const CLOSE_MS = 2000;
const METHOD = "tools/call";

async function otlpTracer(protocol: "http/protobuf" | "http/json", log: Log): Promise<Tracer> {
  const otel = await import("./opentelemetry.ts");
  const propagator = new otel.W3CTraceContextPropagator();
  const exporter = protocol === "http/json" ? new otel.JsonExporter() : new otel.ProtobufExporter();
  const resource = otel
    .defaultResource()
    .merge(otel.resourceFromAttributes({ "service.name": "codemode", "service.version": version }))
    .merge(otel.detectResources({ detectors: [otel.envDetector] }));
  const provider = new otel.BasicTracerProvider({
    resource,
    spanProcessors: [new otel.BatchSpanProcessor(exporter)],
  });
  otel.setGlobalErrorHandler((error) =>
    log("warning", `Some traces were not sent: ${messageOf(error)}. Check OTEL_EXPORTER_OTLP_ENDPOINT.`),
  );
  /** An error's message may quote arguments, so only its type is recorded. */
  const end = (span: Span, errorType: string | undefined): void => {
    if (errorType) span.setAttribute("error.type", errorType).setStatus({ code: otel.SpanStatusCode.ERROR });
    span.end();
  };
  const startRun: Tracer["startRun"] = (id, origin) => {
    const tracer = provider.getTracer("codemode", version);
    const tool = origin?.tool ?? "execute_code";
    const parent = propagator.extract(otel.ROOT_CONTEXT, origin ?? {}, otel.defaultTextMapGetter);
    const attributes = {
      ...attributesOf(tool),
      "jsonrpc.request.id": origin?.requestId,
      "codemode.run.id": id,
    };
    const run = tracer.startSpan(`${METHOD} ${tool}`, { kind: otel.SpanKind.SERVER, attributes }, parent);
    const inRun = otel.trace.setSpan(parent, run);
    return {
      end: (errorType) => end(run, errorType),
      startCall: (called, decision) => {
        const own = {
          "codemode.server": called?.server,
          "codemode.effect": called?.effect,
          "codemode.decision": decision,
        };
        const options = { kind: otel.SpanKind.CLIENT, attributes: { ...attributesOf(called?.name), ...own } };
        const call = tracer.startSpan(called ? `${METHOD} ${called.name}` : METHOD, options, inRun);
        const context: TraceContext = {};
        propagator.inject(otel.trace.setSpan(inRun, call), context, otel.defaultTextMapSetter);
        return { context, end: (errorType) => end(call, errorType) };
      },
    };
  };
  const close = async (): Promise<void> => {
    await Promise.race([provider.shutdown().catch(() => {}), sleep(CLOSE_MS, undefined, { ref: false })]);
  };
  return { startRun, close };
}

function attributesOf(tool: string | undefined): Attributes {
  return { "mcp.method.name": METHOD, "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool };
}

/** The tracer that the standard `OTEL_*` variables ask for. Without them, nothing is loaded. */
export async function openTracer(log: Log = () => {}): Promise<Tracer | undefined> {
  const { env } = process;
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  const exporters = (env.OTEL_TRACES_EXPORTER || (endpoint ? "otlp" : "none")).split(/ *, */);
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === "true" || exporters.includes("none")) return undefined;
  const protocol =
    env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || "http/protobuf";
  if (exporters.includes("otlp") && (protocol === "http/protobuf" || protocol === "http/json"))
    return otlpTracer(protocol, log);
  const advice =
    "Set OTEL_TRACES_EXPORTER to otlp, and OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json.";
  log("warning", `No traces are sent, since codemode speaks only OTLP over HTTP. ${advice}`);
  return undefined;
}
