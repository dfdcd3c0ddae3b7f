import type { GuestRequest, Service } from "../../core/sandbox.ts";
import type { Settings } from "../../core/settings.ts";
import type { RuleSource } from "./access.ts";
import type { HttpClient } from "./client.ts";
import type { HttpRequest } from "../../core/exchange.ts";

/** HTTP for scripts, as far as `allowNet` goes. Nothing is loaded before the first request. */
export function networkService(
  settings: Pick<Settings, "allowNet" | "maxResultSize">,
  source?: RuleSource,
): Service {
  let client: Promise<HttpClient> | undefined;
  return {
    async "net.request"({ params, body, signal }: GuestRequest<HttpRequest>) {
      client ??= import("./client.ts").then(({ HttpClient }) => new HttpClient(settings, source));
      return (await client).send(params, body, signal);
    },
  };
}
