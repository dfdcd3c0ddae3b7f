import type { GuestRequest, Service } from "../../core/sandbox.ts";
import type { Settings } from "../../core/settings.ts";
import type { RuleSource } from "./access.ts";
import type { Send } from "./client.ts";
import type { HttpRequest } from "../../core/exchange.ts";

/** HTTP for scripts, as far as `allowNet` goes. Nothing is loaded before the first request. */
export function networkService(
  settings: Pick<Settings, "allowNet" | "maxResultSize">,
  source?: RuleSource,
): Service {
  let client: Promise<Send> | undefined;
  return {
    async "net.request"(request: GuestRequest<HttpRequest>) {
      client ??= import("./client.ts").then(({ httpClient }) => httpClient(settings, source));
      return (await client)(request);
    },
  };
}
