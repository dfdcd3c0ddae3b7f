// Where the gateway listens, and whether it is safe to listen there.
import { type AddressInfo, isIPv6 } from "node:net";
import { causedBy, configError, usageError } from "../../core/errors.ts";
import { once } from "node:events";
import type { Server } from "node:http";
import { errnoOf, messageOf } from "../../platform/errors.ts";
import { isLoopback } from "../../platform/loopback.ts";
import { httpFaults } from "../../core/http-faults.ts";
import { hasAuthentication, type HttpSettings } from "../../core/settings.ts";

export const MCP_PATH = "/mcp";
export const CONSOLE_PATH = "/console";

export interface Address {
  /** By default 127.0.0.1. Any but a loopback address needs `http.tokens` or `http.jwt`. */
  host?: string;
  /** With 0, the system picks a free port. */
  port: number;
}

const MAX_PORT = 65_535;

/** Reads `[HOST:]PORT`, with an IPv6 host in brackets. */
export function parseAddress(text: string): Address {
  const [, inBrackets, name, port] = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]+)):)?(\d+)$/i.exec(text) ?? [];
  if (Number(port) <= MAX_PORT) return { host: inBrackets ?? name, port: Number(port) };
  throw usageError(
    `--http takes [HOST:]PORT, such as 8080, 10.0.0.5:8080 or [::1]:8080, and not ${JSON.stringify(text)}.`,
  );
}

/** A name or IP address in the form that a URL needs. */
export function urlHost(host: string): string {
  const plain = host.replace(/^::ffff:(?=\d+\.)/, "");
  return isIPv6(plain) ? `[${plain}]` : plain;
}

/** Starts listening, and resolves to the port that was bound. */
export async function listen(listener: Server, host: string, port: number): Promise<number> {
  try {
    await once(listener.listen(port, host), "listening");
    return (listener.address() as AddressInfo).port;
  } catch (error) {
    const why = errnoOf(error) === "EADDRINUSE" ? "the port is in use" : messageOf(error);
    const message = `Cannot listen on ${urlHost(host)}:${port}: ${why}. Choose another address.`;
    throw causedBy(error, "usage", message);
  }
}

/** The console stands beside the MCP endpoint, under any prefix that a proxy adds. */
export function consoleUrlOf(origin: string, { publicUrl }: Partial<HttpSettings>): string {
  return new URL(`.${CONSOLE_PATH}`, publicUrl?.replace(/\/mcp\/$/, "/mcp") ?? origin).href;
}

/** Throws where listening on `host` with these settings would be unsafe, or could never work. */
export function assertServable(host: string, http: HttpSettings): void {
  const [fault] = httpFaults(http);
  if (fault) throw configError(fault);
  const { publicUrl } = http;
  const names = publicUrl ? [host, new URL(publicUrl).hostname] : [host];
  const exposed = names.find((name) => !isLoopback(name));
  if (exposed !== undefined && !hasAuthentication(http)) {
    const advice = `Set "http.tokens" or "http.jwt" (see docs/team.md), or stay on loopback.`;
    throw configError(`Anyone who can reach ${exposed} could use your servers. ${advice}`);
  }
}
