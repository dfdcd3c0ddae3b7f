import { inspect } from "node:util";
import { afterAll, expect, test } from "vitest";
import type { Config } from "../../../src/core/config.ts";
import { MB } from "../../../src/core/limits.ts";
import { DEFAULT_SETTINGS } from "../../../src/core/settings.ts";
import { Gateway } from "../../../src/gateway/gateway.ts";
import { mockServer, serverConfig } from "../../support/servers.ts";
import { call, failure, json } from "./harness.ts";
import { LegacyServer, remote, serve } from "./web.ts";

const web = new LegacyServer();
const { origin } = await serve(web.handle);
const servers = [serverConfig("local", mockServer()), remote("web", origin)];

function configWith(maxResultSize: number, secrets: string[] = []): Config {
  return { servers, settings: { ...DEFAULT_SETTINGS, maxResultSize }, files: [], problems: [], secrets };
}

const gateway = new Gateway(configWith(1, ["first-secret"]), { spares: 0 });
afterAll(() => gateway.close());

const source = (name: string) => gateway.sources.find((each) => each.name === name)!;
const connections = async () => [(await json(source("local"), "stats")).pid, ...web.sessions];

test.each([
  ["stdio", "local", false],
  ["HTTP with JSON replies", "web", false],
  ["HTTP with event streams", "web", true],
])("an edit to maxResultSize applies to a connected server: %s", async (_kind, name, streams) => {
  web.streams = streams;
  const big = () => call(source(name), "big", { chars: 2 * MB });
  await source("web").load();
  const before = await connections();

  gateway.configure(configWith(1));
  expect((await failure(big())).message).toContain("larger than 1 MB");
  gateway.configure(configWith(3));
  expect((await big()).content.map(({ text }) => text as string).join("")).toHaveLength(2 * MB);
  expect(await connections()).toEqual(before);
});

test("a running server's output is masked with the latest secrets, and with those that it started with", async () => {
  await source("local").load();
  gateway.configure(configWith(1, ["later-secret"]));
  const error = await failure(call(source("local"), "die", { message: "first-secret and later-secret" }));
  expect(error.message).toContain("Its last output:\n*** and ***");
  expect(inspect(error)).not.toContain("-secret");
});

test("an error whose cause quotes a secret does not keep that cause", async () => {
  gateway.configure(configWith(1, ["later-secret"]));
  web.afterWrite = (response) => response.writeHead(500).end("later-secret was refused");
  const error = await failure(call(source("web"), "write"));
  expect(error.message).toContain("*** was refused");
  expect(inspect(error)).not.toContain("-secret");
});
