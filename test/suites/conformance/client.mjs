// The client under test: the built gateway's own upstream and login code, used as a script and its user would.
import { DEFAULT_SETTINGS } from "../../../dist/core/settings.js";
import { login } from "../../../dist/sources/login.js";
import { upstream as openUpstream } from "../../../dist/sources/mcp/source.js";

/** The gateway never logs in by itself. This is how often its user does when told to. */
const MAX_LOGINS = 3;
/** The client id that `auth/basic-cimd` expects. It is only compared, never fetched. */
const METADATA_DOCUMENT = "https://conformance-test.local/client-metadata.json";

const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const oauth = {
  clientId: scenario === "auth/basic-cimd" ? METADATA_DOCUMENT : given.client_id,
  clientSecret: given.client_secret,
  grant: scenario.includes("client-credentials") ? "client_credentials" : undefined,
  privateKey: given.private_key_pem,
  signingAlgorithm: given.signing_algorithm,
};
const server = { name: scenario, transport: { type: "http", url: process.argv.at(-1), headers: {}, oauth } };
const options = { settings: DEFAULT_SETTINGS, secrets: [], log() {}, roots: async () => [], onChange() {} };
const context = {
  signal: new AbortController().signal,
  run: {},
  onProgress() {},
  ask: async ({ requestedSchema }) => ({
    action: "accept",
    content: "confirmed" in requestedSchema.properties ? { confirmed: true } : {},
  }),
};

function argumentsFor({ name, inputSchema }, tools) {
  if (name === "read_resource") return { uri: "file:///path/to/file%20name.txt" };
  if (name === "json_schema_echo") return { schema: tools.find((other) => other.name !== name).inputSchema };
  const required = (inputSchema.required ?? []).map((key) => [key, inputSchema.properties[key].type]);
  return Object.fromEntries(required.map(([key, type]) => [key, type === "string" ? "text" : 2]));
}

/** Makes the scenario's calls, or else uses all that the server offers. */
async function use(upstream) {
  const { tools, prompts } = await upstream.load();
  const calls =
    given.toolCalls ?? tools.map((tool) => ({ name: tool.name, arguments: argumentsFor(tool, tools) }));
  await Promise.all(
    calls.map((call) =>
      upstream.call(
        tools.find(({ name }) => name === call.name),
        call.arguments,
        context,
      ),
    ),
  );
  for (const { name } of prompts) await upstream.getPrompt(name, {});
}

/** Follows the login page's redirect, as a browser would. */
async function browse(page) {
  await fetch(page);
  return "";
}

const upstream = openUpstream(server, { ...options, config: () => options });
try {
  for (let logins = 0; ; logins++) {
    try {
      if (logins > 0) await login({ ...options, servers: [server], problems: [] }, server.name, browse);
      await use(upstream);
      break;
    } catch (error) {
      if (logins === MAX_LOGINS || !error.message.includes("codemode login")) throw error;
    }
  }
} finally {
  await upstream.close();
}
