// Team gateways in the test's own process, whose edits take effect at a moment that the test chooses.
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { configFrom } from "../../../src/config/load.ts";
import type { CodeModeOptions, Settings } from "../../../src/index.ts";
import { sendJson, serve } from "../../sources/mcp/web.ts";
import { tempFolder } from "../../support/folders.ts";
import { PATIENT } from "../console/client.ts";
import { bearer, eventually, PING, send, startInProcess } from "./team.ts";

type Http = NonNullable<Settings["http"]>;

/** `put` is a write, and `send` one that asks first. `hold` waits until the test lets it go. */
export async function startEditable(http: Http, more: Settings = {}, options: CodeModeOptions = {}) {
  const written: unknown[] = [];
  const holds: { signal: AbortSignal; release(): void }[] = [];
  const logs: any[] = [];
  const hooks = { onWrite: (_row: unknown): unknown => undefined };
  const write = {
    schema: { type: "object", properties: { row: {} } },
    async handler({ row }: any) {
      written.push(row);
      await hooks.onWrite(row);
    },
  };
  const hold = {
    schema: { type: "object" },
    readOnly: true,
    handler: (_: object, { signal }: { signal: AbortSignal }) =>
      new Promise<void>((release) => holds.push({ signal, release })),
  };
  const settings = { ...PATIENT, policy: { ask: ["host.send"] }, ...more };
  const team = await startInProcess(
    { ...settings, http },
    {
      tools: { put: write, send: write, hold },
      gatewayLog: (_level, message, facts) => logs.push({ message, ...facts }),
      ...options,
    },
  );
  const folder = tempFolder();
  return {
    ...team,
    written,
    logs,
    hooks,
    edit: async (next: Http) =>
      team.gateway.configure(
        await configFrom({ mcpServers: {}, codemode: { ...settings, http: next } }, folder),
      ),
    /** Resolves when a script has called `hold`, with what lets that call go. */
    held: () =>
      eventually(() => {
        const next = holds.shift();
        if (!next || next.signal.aborted) throw new Error("No script holds.");
        return next.release;
      }),
    ping: (token: string) => send(team.url, bearer(token), PING),
  };
}

/** An identity provider's keys on loopback, with the `http.jwt` for them. */
export async function startIssuer() {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const keys = [await exportJWK(publicKey)];
  const { origin } = await serve((_request, response) => sendJson(response, 200, { keys }));
  const jwt = { issuer: origin, audience: "codemode", jwksUrl: `${origin}/keys` };
  const sign = (sub: string, more: object = {}) => {
    const iat = Date.now() / 1000;
    const claims = { iss: origin, aud: jwt.audience, sub, iat, exp: iat + 600, ...more };
    return new SignJWT(claims).setProtectedHeader({ alg: "ES256" }).sign(privateKey);
  };
  return { jwt, sign };
}
