import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { causedBy } from "../../core/errors.ts";
import { errnoOf, messageOf } from "../../platform/errors.ts";
import { urlHost } from "./address.ts";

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
