import type { Listing, SourceStatus, Tool, ToolSource } from "../core/source.ts";

/** A source that lives in the gateway: its tools are known from the start, and there is nothing to close. */
export class FixedSource implements ToolSource {
  readonly name: string;
  readonly exposure: ToolSource["exposure"];
  readonly call: ToolSource["call"];
  readonly #listing: Listing;

  constructor(name: string, exposure: ToolSource["exposure"], tools: Tool[], call: ToolSource["call"]) {
    this.name = name;
    this.exposure = exposure;
    this.call = call;
    this.#listing = { tools, prompts: [], cached: false };
  }

  status(): SourceStatus {
    return { state: "ready", startMs: 0 };
  }

  listing(): Listing {
    return this.#listing;
  }

  async load(): Promise<Listing> {
    return this.#listing;
  }

  async close(): Promise<void> {}
}
