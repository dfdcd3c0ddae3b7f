// Which user of this machine is at the other end of a loopback connection. Only Linux tells.
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { attempt } from "../../platform/errors.ts";

const SOCKET_TABLES = ["/proc/net/tcp", "/proc/net/tcp6"];

/** Root counts as no other user: it can do anything anyway, and it relays the connections of WSL's and containers' users. */
export function isOtherUsers({ remotePort = 0, localPort = 0 }: Socket): boolean {
  const tables = SOCKET_TABLES.map((path) => attempt(() => readFileSync(path, "utf8")) ?? "");
  return usersOf(tables.join("\n"), remotePort, localPort).some(
    (id) => id !== 0 && id !== process.getuid?.(),
  );
}

/** The owners of the sockets in such a table that are connected from one port to the other. */
export function usersOf(table: string, fromPort: number, toPort: number): number[] {
  const portOf = (address = ""): number => Number.parseInt(address.split(":")[1] ?? "", 16);
  return table
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, from, to]) => portOf(from) === fromPort && portOf(to) === toPort)
    .map((columns) => Number(columns[7]));
}
