import { once } from "node:events";
import { request } from "node:http";
import { text as readAll } from "node:stream/consumers";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { afterEach, expect, test } from "vitest";
import { FIXED_LIMITS } from "../../src/core/limits.ts";
import { SECRET_KEY } from "../doors/console/client.ts";
import { ask, connectAccount, headersFor, startIssuer } from "../doors/http/crowd.ts";
import { eventually, join } from "../doors/http/team.ts";
import { LegacyServer, serve } from "../sources/mcp/web.ts";
import { startGateway } from "../support/gateway.ts";

setFlagsFromString("--expose-gc");
const collect: () => void = runInNewContext("gc");

const KEPT = 3;
const CONNECTIONS = 2;
const LOW_LIMITS = { ...FIXED_LIMITS, absentCallers: KEPT };
const setLimits = (limits: object = {}) => void Object.assign(FIXED_LIMITS, LOW_LIMITS, limits);
setLimits();
afterEach(() => setLimits());

const { jwt, tokenOf } = await startIssuer();
const { origin } = await serve(new LegacyServer().handle);
const codemode = startGateway(
  { crm: { url: origin, credentials: "caller", headers: { "X-Key": "${caller:KEY}" } } },
  { http: { jwt, secretKeys: [SECRET_KEY] }, store: "memory", maxCallerConnections: CONNECTIONS },
  { tools: { ping: () => "pong" } },
);
const { url } = await codemode.serveHttp({ port: 0 });
const gateway = await codemode.gateway;

const heldNames = () => gateway.executor.callers.map(({ name }) => name);
const hostOf = async (name: string) => join(url, undefined, { token: await tokenOf(name) });
const listTools = async (name: string) => ask(url, await tokenOf(name), "tools/list");
const endSandboxOf = (name: string) =>
  gateway.executor.caller(name).liveSessions[0]!.dropSandbox("of a test");

/** More callers than are kept come and go. Resolves once the gateway has made room. */
async function crowdPasses(): Promise<void> {
  for (let number = 0; number <= KEPT; number++) await listTools(`passer ${number}`);
  await eventually(() => expect(heldNames()).not.toContain("passer 0"));
}

/** Each object that the gateway has made for this caller alone. */
function partsOf(name: string): WeakRef<object>[] {
  const view = gateway.generation.of(name);
  const caller = gateway.executor.caller(name);
  const ownSources = view.registry.sources.filter((source) => !gateway.sources.includes(source));
  const parts = [caller, caller.journal, ...caller.sessions.values(), view.registry, view.workspaceOf(name)];
  return [...parts, ...ownSources].map((part) => new WeakRef(part));
}

test("of hundreds of callers who come and go, nothing is left but the last few", async () => {
  const parts = new Map<string, WeakRef<object>[]>();
  for (let number = 0; number < 200; number++) {
    const name = `caller ${number}`;
    const token = await tokenOf(name);
    // Some only ever open the console.
    if (number % 20 !== 10) await ask(url, token, "tools/list");
    if (number % 10 === 0) await (await connectAccount(url, token, "crm"))("sources");
    if (number === 0) {
      await ask(url, token, "tools/call", { name: "execute_code", arguments: { code: "await crm.echo()" } });
      await endSandboxOf(name);
    }
    parts.set(name, partsOf(name));
  }
  const stillHeld = (): string[] => {
    collect();
    return [...parts].filter(([, refs]) => refs.some((ref) => ref.deref())).map(([name]) => name);
  };
  const connected = ["caller 180", "caller 190"];
  const latest = ["caller 197", "caller 198", "caller 199"];
  await eventually(() => expect(heldNames()).toHaveLength(1 + CONNECTIONS + KEPT));
  await eventually(() => expect(stillHeld()).toEqual(["caller 0", ...connected, ...latest]));

  setLimits({ absentCallers: 0 });
  for (const connection of gateway.callerConnections) connection.release();
  await eventually(() => expect(heldNames()).toEqual([]));
  await eventually(() => expect(stillHeld()).toEqual([]));
});

test("a caller whose request is still arriving stays one caller", async () => {
  const call = { name: "execute_code", arguments: { code: "6 * 7" } };
  const sending = request(url, { method: "POST", headers: headersFor(await tokenOf("slow")) });
  sending.write("{");
  await eventually(() => expect(heldNames()).toContain("slow"));
  await crowdPasses();
  sending.end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: call }).slice(1));
  const [reply] = await once(sending, "response");
  expect(await readAll(reply)).toContain("42");
  await gateway.forget("slow");
});

test("a caller loses their journal only to others who have one, and never their variables or results", async () => {
  const [ada, bob] = await Promise.all([hostOf("ada"), hostOf("bob")]);
  // No reply has told how this run ended.
  const untold = await gateway.executor.caller("cy").submit({ code: "'the result of cy'" });
  await untold.leave("away");
  await eventually(() => expect(untold.end).toBeDefined());
  await endSandboxOf("cy");
  await ada.execute("x = await ping()");
  await endSandboxOf("ada");
  await crowdPasses();
  expect(heldNames()).toEqual(expect.arrayContaining(["ada", "cy"]));

  await bob.execute("await ping()");
  await endSandboxOf("bob");
  setLimits({ absentJournalBytes: 1 });
  await eventually(() => expect(heldNames()).not.toContain("ada"));
  expect(heldNames()).toEqual(expect.arrayContaining(["bob", "cy"]));
  expect((await ada.execute("x, len(codemode.calls)")).text).toMatch(/pong.*0/s);

  setLimits({ absentCallers: 0 });
  await eventually(() => expect(heldNames()).toEqual(["ada"]));
  expect((await (await hostOf("cy")).execute({ resume: untold.id })).text).toContain("the result of cy");
});
