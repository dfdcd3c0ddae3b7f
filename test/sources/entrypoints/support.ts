import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, expect } from "vitest";
import type { CodeMode } from "../../../src/index.ts";

export const SECRET = "s3cret-of-the-tool-1";
process.env.TOOL_TOKEN = SECRET;
process.env.UNDECLARED = "the gateway's own";

export const fixture = (name: string) =>
  readFileSync(new URL(`../../fixtures/local/${name}`, import.meta.url), "utf8");

/** A site that says whether it was sent the secret. Gives its host and port. */
export async function startSite(): Promise<string> {
  const site = createServer(({ headers }, response) =>
    response.end(headers.authorization === SECRET ? "welcome" : "who?"),
  );
  await new Promise<void>((resolve) => site.listen(0, "127.0.0.1", resolve));
  afterAll(() => site.close());
  return `127.0.0.1:${(site.address() as AddressInfo).port}`;
}

export function askers(codemode: CodeMode) {
  let listed: ReturnType<CodeMode["tools"]> | undefined;
  const list = () => (listed ??= codemode.tools());
  return {
    async value(code: string) {
      const { output, error } = await codemode.execute(code);
      expect(error?.traceback).toBeUndefined();
      return output as any;
    },
    failure: async (code: string) => (await codemode.execute(code)).error!,
    toolNamed: async (name: string) => (await list()).tools.find(({ tool }) => tool === name)!,
    refusalOf: async (name: string) =>
      (await list()).problems.find((text) => text.startsWith(`local.${name} was refused`)),
  };
}
