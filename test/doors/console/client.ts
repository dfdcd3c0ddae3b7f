// The console's API, as its page uses it. Free of vitest, since a benchmark uses it too.

export const SECRET_KEY = "0123456789abcdef".repeat(2);

/** Settings under which a run that a test watches neither ends nor is replied to before the test stops it. */
export const PATIENT = { timeout: 120, replyWithin: 120 };

export const consoleOf = (mcpUrl: string) => mcpUrl.replace(/mcp$/, "console");

/** Gives the reply's JSON, or rejects with its status and message. */
export function consoleClient(url: string, session = "") {
  return async (path: string, body?: object): Promise<any> => {
    const headers = { authorization: `Bearer ${session}`, "content-type": "application/json" };
    const response = await fetch(`${url}/api/${path}`, {
      headers,
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
    const reply: any = await response.json();
    if (!response.ok) throw new Error(`${response.status} ${reply.error.message}`);
    return reply;
  };
}

export type ConsoleClient = ReturnType<typeof consoleClient>;

export function sessionOf(mcpUrl: string, name: string): Promise<string> {
  return consoleClient(consoleOf(mcpUrl))("sign-in/token", { token: `token-of-${name}` });
}

export async function signIn(mcpUrl: string, name: string): Promise<ConsoleClient> {
  return consoleClient(consoleOf(mcpUrl), await sessionOf(mcpUrl, name));
}
