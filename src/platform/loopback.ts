import { isIPv4 } from "node:net";

/** It does not resolve names, because what a name resolves to can change later. */
export function isLoopback(host: string): boolean {
  return (
    ["localhost", "::1", "[::1]"].includes(host.toLowerCase()) || (isIPv4(host) && host.startsWith("127."))
  );
}
