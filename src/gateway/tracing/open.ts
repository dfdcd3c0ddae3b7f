import type { Log } from "../../core/log.ts";
import type { Tracer } from "../../core/tracing.ts";

/** The tracer that the standard `OTEL_*` variables ask for. Without them, nothing is loaded. */
export async function openTracer(log: Log = () => {}): Promise<Tracer | undefined> {
  const { env } = process;
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  const exporters = (env.OTEL_TRACES_EXPORTER || (endpoint ? "otlp" : "none")).split(/ *, */);
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === "true" || exporters.includes("none")) return undefined;
  const protocol =
    env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || "http/protobuf";
  if (exporters.includes("otlp") && (protocol === "http/protobuf" || protocol === "http/json"))
    return new (await import("./tracer.ts")).OtlpTracer(protocol, log);
  const advice =
    "Set OTEL_TRACES_EXPORTER to otlp, and OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json.";
  log("warning", `No traces are sent, since codemode speaks only OTLP over HTTP. ${advice}`);
  return undefined;
}
