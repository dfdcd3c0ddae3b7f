// Other code-mode gateways, each installed from its registry into an ignored folder.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { packageRoot } from "../../src/platform/paths.ts";
import { denoBinary } from "../../src/sandbox/deno.ts";
import type { BareClient } from "./client.ts";
import { type Contender, homeIn, inPython, UPSTREAM, writeConfig } from "./contenders.ts";
import type { Work } from "./works.ts";

const PLATFORM = `${process.platform}-${process.arch}`;
const NO_PHONING_HOME = {
  DO_NOT_TRACK: "1",
  EXECUTOR_DISABLE_INTEGRATIONS_FETCH: "1",
  EXECUTOR_DISABLE_UPDATE_CHECK: "1",
  FASTMCP_CHECK_FOR_UPDATES: "off",
  FASTMCP_TELEMETRY_MODE: "off",
};

export const PEERS: Record<string, (folder: string) => Contender> = { utcp, executor, fastmcp, parselbox };

function utcp(folder: string): Contender {
  // isolated-vm needs Node 22.
  const node = `node22@npm:node-${PLATFORM.replace("darwin-arm64", "bin-darwin-arm64")}@22.24.0`;
  const packages = [
    "@utcp/code-mode@1.2.12",
    "@utcp/sdk@1.1.2",
    "@utcp/mcp@1.1.3",
    "isolated-vm@6.2.0",
    node,
  ];
  const installed = fromNpm("utcp", packages);
  const scripts = inJavaScript((tool, n) => `bench.up_${tool}({ n: ${n} })`);
  const gateway = join(packageRoot, "bench/peers/utcp-gateway.mjs");
  return {
    name: "UTCP 1.2.12",
    launch: {
      command: join(installed, "node_modules/node22/bin/node"),
      args: ["--no-node-snapshot", gateway, installed, UPSTREAM.command, ...UPSTREAM.args],
      ...surroundings(folder),
    },
    perform: (client, work) => client.call("execute", { code: scripts[work] }),
  };
}

function executor(folder: string): Contender {
  const installed = fromNpm("executor", ["executor@1.5.9"]);
  const scripts = inJavaScript(
    (tool, n) => `tools.up.org.main.${tool}({ n: ${n} }).then((r) => JSON.parse(r.data.content[0].text))`,
    "await ",
  );
  const approved = async (client: BareClient, tool: string, args: object): Promise<void> => {
    const code = `return await tools.executor.${tool}(${JSON.stringify(args)})`;
    const [executionId] = /exec_[\w-]+/.exec(await client.call("execute", { code })) ?? [];
    if (executionId) await client.call("resume", { executionId, action: "accept" });
  };
  return {
    name: "Executor 1.5.9",
    launch: {
      command: join(installed, `node_modules/executor-${PLATFORM}/bin/executor`),
      args: ["mcp"],
      ...surroundings(folder),
    },
    async configure(client) {
      await approved(client, "mcp.addServer", { transport: "stdio", name: "up", slug: "up", ...UPSTREAM });
      const connection = { owner: "org", name: "main", integration: "up", template: "none" };
      await approved(client, "coreTools.connections.create", {
        ...connection,
        from: { provider: "file", id: "none" },
      });
    },
    perform: (client, work) => client.call("execute", { code: scripts[work] }),
  };
}

function fastmcp(folder: string): Contender {
  const installed = fromPip("fastmcp", ["fastmcp[code-mode]==4.2.10", "pydantic-monty==1.7.0"]);
  const scripts = inPython((tool, n) => `call("${tool}", ${n})`);
  const helper =
    'import json\nasync def call(tool, n):\n    return json.loads(await call_tool(tool, {"n": n}))\n';
  const gateway = join(packageRoot, "bench/peers/fastmcp_gateway.py");
  return {
    name: "FastMCP 4.2.10",
    launch: {
      command: join(installed, "bin/python"),
      args: [gateway, UPSTREAM.command, ...UPSTREAM.args],
      ...surroundings(folder),
    },
    perform: (client, work) =>
      client.call("execute", { code: work === "empty" ? "1" : helper + scripts[work] }),
  };
}

function parselbox(folder: string): Contender {
  const installed = fromPip("parselbox", ["parselbox==0.1.3"]);
  const scripts = inPython((tool, n) => `up.${tool}.task(n=${n})`);
  const { cwd, env } = surroundings(folder);
  return {
    name: "parselbox 0.1.3",
    launch: {
      command: join(installed, "bin/parselbox"),
      args: ["--mcp", writeConfig(folder)],
      cwd,
      env: { ...env, PATH: `${dirname(denoBinary(undefined))}${delimiter}${process.env.PATH}` },
    },
    async perform(client, work) {
      const { result, error } = JSON.parse(await client.call("execute_code", { code: scripts[work] }));
      return String(error ?? result);
    },
  };
}

function inJavaScript(call: (tool: string, n: string) => string, wait = ""): Record<Work, string> {
  return {
    first: `return (${wait}${call("add", "0")}).value`,
    empty: "return 1",
    calls: `let n = 0; for (let i = 0; i < 1000; i++) n = (${wait}${call("add", "n")}).value; return n`,
    fanOut: `return (await Promise.all(Array.from({ length: 64 }, () => ${call("wait", "50")}))).length`,
    large: `return (${wait}${call("table", "10")}).rows.reduce((sum, row) => sum + row.amount, 0)`,
  };
}

function surroundings(folder: string): { cwd: string; env: Record<string, string> } {
  return { cwd: folder, env: { ...homeIn(folder), ...NO_PHONING_HOME } };
}

function fromNpm(name: string, packages: string[]): string {
  return installOnce(name, packages, (folder) =>
    run("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", ...packages),
  );
}

function fromPip(name: string, packages: string[]): string {
  return installOnce(name, packages, (folder) => {
    run("python3", "-m", "venv", folder);
    run(join(folder, "bin/pip"), "install", "--quiet", ...packages);
  });
}

function installOnce(name: string, packages: string[], install: (folder: string) => void): string {
  const folder = join(packageRoot, ".cache/peers", name);
  const receipt = join(folder, `installed ${packages.join(" ").replaceAll("/", "+")}`);
  if (existsSync(receipt)) return folder;
  console.error(`Installing ${name} into ${folder}`);
  mkdirSync(folder, { recursive: true });
  install(folder);
  writeFileSync(receipt, "");
  return folder;
}

function run(command: string, ...args: string[]): void {
  execFileSync(command, args, { stdio: ["ignore", process.stderr, process.stderr] });
}
