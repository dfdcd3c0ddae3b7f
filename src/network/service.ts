import type { GuestRequest, Service } from "../core/sandbox.ts";
import type { Settings } from "../core/settings.ts";
import type { HttpClient, HttpRequest } from "./client.ts";

/** HTTP for scripts, as far as `allowNet` goes. Nothing is loaded before the first request. */
export function networkService(settings: Pick<Settings, "allowNet" | "maxResultSize">): Service {
  let client: Promise<HttpClient> | undefined;
  return {
    async "net.request"({ params, body, signal }: GuestRequest<HttpRequest>) {
      client ??= import("./client.ts").then(({ HttpClient }) => new HttpClient(settings));
      return (await client).send(params, body, signal);
    },
  };
}
