import type { HttpTransport, ServerConfig } from "../../core/config.ts";

/** The entry of a server that is reached by URL. */
export type Remote = Pick<ServerConfig, "name" | "file"> & { transport: HttpTransport };

/** The server's URL without the user and password, which `fetch` refuses. */
export function endpointOf({ transport }: Remote): URL {
  return Object.assign(new URL(transport.url), { username: "", password: "" });
}
