import type { HttpTransport, ServerConfig } from "./config.ts";
import { shellWord } from "../platform/shell.ts";

/** The entry of a server that is reached by URL. */
export type Remote = Pick<ServerConfig, "name" | "file" | "account"> & { transport: HttpTransport };

/** The server's URL without the user and password, which `fetch` refuses. */
export function endpointOf({ transport }: Remote): URL {
  return Object.assign(new URL(transport.url), { username: "", password: "" });
}

/** How to log in again, as a sentence without its full stop. */
export function loginAdvice(remote: Remote): string {
  return remote.account?.advice ?? `Run \`${loginCommand(remote)}\` in a terminal`;
}

export function loginCommand({ name, file }: Remote): string {
  return ["codemode", "login", name, ...(file ? ["--config", file] : [])]
    .map((word) => shellWord(word))
    .join(" ");
}
