// Spans follow OpenTelemetry's conventions for MCP. No global provider is set, so a program that embeds codemode
// keeps its own.
import { setTimeout as sleep } from "node:timers/promises";
import type { Attributes, Span } from "@opentelemetry/api";
import { messageOf } from "../../platform/errors.ts";
import type { Log } from "../../core/log.ts";
import { version } from "../../platform/paths.ts";
import type { TraceContext } from "../../core/source.ts";
import type { Origin, RunSpan, Tracer } from "../../core/tracing.ts";
import * as otel from "./opentelemetry.ts";

/** A collector that is down must not keep the gateway from ending. */
const CLOSE_MS = 2000;
const METHOD = "tools/call";

export class OtlpTracer implements Tracer {
  readonly #provider: InstanceType<typeof otel.BasicTracerProvider>;
  readonly #propagator = new otel.W3CTraceContextPropagator();

  constructor(protocol: "http/protobuf" | "http/json", log: Log) {
    const exporter = protocol === "http/json" ? new otel.JsonExporter() : new otel.ProtobufExporter();
    const resource = otel
      .defaultResource()
      .merge(otel.resourceFromAttributes({ "service.name": "codemode", "service.version": version }))
      .merge(otel.detectResources({ detectors: [otel.envDetector] }));
    this.#provider = new otel.BasicTracerProvider({
      resource,
      spanProcessors: [new otel.BatchSpanProcessor(exporter)],
    });
    otel.setGlobalErrorHandler((error) =>
      log("warning", `Some traces were not sent: ${messageOf(error)}. Check OTEL_EXPORTER_OTLP_ENDPOINT.`),
    );
  }

  startRun(id: string, origin: Origin | undefined): RunSpan {
    const tracer = this.#provider.getTracer("codemode", version);
    const tool = origin?.tool ?? "execute_code";
    const parent = this.#propagator.extract(otel.ROOT_CONTEXT, origin ?? {}, otel.defaultTextMapGetter);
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
        this.#propagator.inject(otel.trace.setSpan(inRun, call), context, otel.defaultTextMapSetter);
        return { context, end: (errorType) => end(call, errorType) };
      },
    };
  }

  async close(): Promise<void> {
    await Promise.race([
      this.#provider.shutdown().catch(() => {}),
      sleep(CLOSE_MS, undefined, { ref: false }),
    ]);
  }
}

function attributesOf(tool: string | undefined): Attributes {
  return { "mcp.method.name": METHOD, "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool };
}

/** An error's message may quote arguments, so only its type is recorded. */
function end(span: Span, errorType: string | undefined): void {
  if (errorType) span.setAttribute("error.type", errorType).setStatus({ code: otel.SpanStatusCode.ERROR });
  span.end();
}
