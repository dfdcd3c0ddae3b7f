// The gateway that the tests of the Python layer share: a small CRM, the mock server, and oddly named ones.
import { Server } from "@modelcontextprotocol/server";
import type { CodeModeOptions, Settings } from "../../../src/index.ts";
import { startGateway } from "../../support/gateway.ts";
import { mockServer } from "../../support/servers.ts";

const text = { type: "string" };
const integer = { type: "integer" };

export const ROWS = [
  { id: 1, fullName: "Ada", email: "ada@example.com" },
  { id: 2, fullName: "Bo" },
];

type FixtureTool = [properties: Record<string, object>, required: string[], answer?: (args: any) => unknown];

/** A tool without an answer gives its own name and the arguments that reached it. */
const CRM: Record<string, FixtureTool> = {
  find: [{ q: text, limit: integer }, ["q"], () => ({ total: 2, rows: ROWS })],
  list_all: [{}, [], () => ROWS],
  get: [{ id: integer }, ["id"], ({ id }) => ROWS.find((row) => row.id === id) ?? new Error(`no row ${id}`)],
  page: [{}, [], () => ({ items: [1, 2], meta: { next_cursor: "c2" } })],
  motto: [{}, [], () => "Customers first"],
  read: [{}, [], () => ({ content: '{"size": 3}' })],
  tag_all: [
    {
      rows: { type: "array", items: { type: "object", required: ["fullName"] } },
      city: { enum: ["New York", "Oslo"] },
    },
    [],
  ],
  save: [{ id: integer, state: { enum: ["open", "closed"] } }, ["id"]],
  create_task: [{ title: text }, ["title"]],
  send: [{ from: text, "page-size": integer, self: text, name: text, timeout: integer, args: {} }, []],
  "note-add": [{ text }, []],
  "tag.add": [{ text }, []],
  "tag-add": [{ text }, []],
  "2fa": [{}, []],
  import: [{}, []],
};

export async function startCrm(settings: Settings = {}, options: CodeModeOptions = {}) {
  /** The calls that reached a fixture server, as "save 1". */
  const received: string[] = [];
  const servers = Object.fromEntries([
    ["crm", serverOf(CRM, received)],
    ...["my crm", "json", "time", "天气"].map((name) => [
      name,
      serverOf({ now: [{}, [], () => name] }, received),
    ]),
  ]);
  const codemode = startGateway({ mock: mockServer() }, settings, { ...options, servers });
  await codemode.tools();

  /** Runs a script in the shared session. Its variables are dropped first, unless it builds on the last. */
  async function run(code: string, { keep = false } = {}) {
    if (!keep) await codemode.execute(RESET);
    received.length = 0;
    return codemode.execute(code);
  }

  /** The value of a script that must succeed. */
  async function valueOf(code: string, how?: { keep: boolean }): Promise<any> {
    const { error, output, reply } = await run(code, how);
    if (error) throw new Error(reply);
    return output;
  }

  await codemode.execute("__start__ = dict(globals())");
  return { codemode, received, run, valueOf };
}

const RESET = `
for __name in [name for name in globals() if not name.startswith("__")]:
    del globals()[__name]
globals().update(__start__)`;

function serverOf(tools: Record<string, FixtureTool>, received: string[]): Server {
  const server = new Server({ name: "fixture", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({
    tools: Object.entries(tools).map(([name, [properties, required]]) => ({
      name,
      description: `${name} in the customer records.`,
      inputSchema: { type: "object" as const, properties: properties as any, required },
    })),
  }));
  server.setRequestHandler("tools/call", ({ params: { name, arguments: args = {} } }) => {
    received.push([name, ...Object.values(args)].join(" "));
    const answer = tools[name]?.[2]?.(args) ?? { tool: name, ...args };
    const isError = answer instanceof Error;
    const body = isError ? answer.message : typeof answer === "string" ? answer : JSON.stringify(answer);
    return { content: [{ type: "text", text: body }], isError };
  });
  return server;
}
