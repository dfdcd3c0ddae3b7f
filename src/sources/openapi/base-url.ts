import type { Config } from "../../core/config.ts";
import { ApiClient } from "../api/client.ts";
import { Reader } from "../api/reader.ts";
import { standaloneContext } from "../kind.ts";
import { namedServer } from "./access.ts";
import { compile } from "./compile.ts";

/** Where the description of the config's one API says that its calls go. */
export async function baseUrlOf(config: Config): Promise<string> {
  const api = config.apis![0]!;
  const signal = AbortSignal.timeout(config.settings.startTimeout * 1000);
  const { server } = await compile(new Reader(new ApiClient(api, standaloneContext(config)), signal, 0), api);
  const url = namedServer(server, api.description!);
  if (url) return url.href.replace(/\/$/, "");
  throw new Error("The description does not say where its calls go. Pass --base-url.");
}
