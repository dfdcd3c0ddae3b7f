import { join } from "node:path";
import { afterAll, expect } from "vitest";
import type { Config, ServerConfig } from "../../../src/core/config.ts";
import { CodemodeError } from "../../../src/core/errors.ts";
import { type JsonObject, parseJson } from "../../../src/platform/json.ts";
import { DEFAULT_SETTINGS } from "../../../src/core/settings.ts";
import type { CallContext, ToolSource } from "../../../src/core/source.ts";
import type { SourceContext, UpstreamContext } from "../../../src/sources/kind.ts";
import { withOverrides } from "../../../src/sources/overrides.ts";
import { inProcessKind, type InProcessServer } from "../../../src/sources/mcp/in-process.ts";
import { upstream } from "../../../src/sources/mcp/source.ts";
import { tempFolder } from "../../support/folders.ts";

const opened: ToolSource[] = [];
afterAll(() => Promise.all(opened.map((source) => source.close())));

type UpstreamOptions = UpstreamContext & { settings: object; secrets: string[] };

export function upstreamOptions({
  settings,
  secrets = [],
  ...options
}: Partial<UpstreamOptions> = {}): UpstreamContext {
  return {
    config: () => ({ settings: { ...DEFAULT_SETTINGS, ...settings }, secrets }),
    log() {},
    roots: async () => [],
    onChange() {},
    ...options,
  };
}

/** The `file` of entries, new for each test file, so that no listing comes from an earlier run's cache. */
const file = join(tempFolder(), "mcp.json");

/** An upstream that is closed when the test file ends. */
export function open(config: ServerConfig, options?: Partial<UpstreamOptions>): ToolSource {
  const source = upstream({ file, ...config }, upstreamOptions(options));
  opened.push(source);
  return { ...withOverrides(source, config), close: () => source.close() };
}

export function inProcessUpstream(name: string, server: InProcessServer, context: UpstreamContext) {
  return inProcessKind({} as Config, [{ servers: { [name]: server } }])[0]!.open(name, {
    ...context,
    signal: new AbortController().signal,
  } as SourceContext);
}

const run = {};

export async function call(
  source: ToolSource,
  name: string,
  args: JsonObject = {},
  context?: Partial<CallContext>,
) {
  const tool = (source.listing() ?? (await source.load())).tools.find((each) => each.name === name);
  if (!tool) throw new Error(`${source.name} has no tool ${name}`);
  return source.call(tool, args, {
    signal: new AbortController().signal,
    caller: undefined,
    run,
    workspace: undefined as never,
    onProgress() {},
    ask: async () => ({ action: "decline" }),
    ...context,
  });
}

/** The JSON in a call's first text block. */
export async function json(...args: Parameters<typeof call>): Promise<any> {
  return parseJson((await call(...args)).content[0]?.text as string);
}

export async function failure(work: Promise<unknown>): Promise<CodemodeError> {
  const error = await work.then(
    () => undefined,
    (reason: unknown) => reason,
  );
  expect(error).toBeInstanceOf(CodemodeError);
  return error as CodemodeError;
}

export function toolNames(source: ToolSource): string[] | undefined {
  return source.listing()?.tools.map(({ name }) => name);
}

export function eventually<T>(read: () => T) {
  return expect.poll(read, { timeout: 60_000, interval: 10 });
}
