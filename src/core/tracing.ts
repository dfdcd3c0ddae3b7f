// What runs tell a tracer. None of it holds a script, an argument or a result.
import type { Tool, TraceContext } from "./source.ts";

/** The request that started a run. */
export interface Origin extends TraceContext {
  tool: string;
  requestId: string;
}

export interface Tracer {
  startRun(id: string, origin: Origin | undefined): RunSpan;
  /** Sends the spans that are left. */
  close(): Promise<void>;
}

export interface RunSpan {
  /** `tool` is left out where the script named none that exists. */
  startCall(tool: Pick<Tool, "server" | "name" | "effect"> | undefined, decision: string): CallSpan;
  end(errorType: string | undefined): void;
}

export interface CallSpan {
  readonly context: TraceContext;
  end(errorType?: string): void;
}
