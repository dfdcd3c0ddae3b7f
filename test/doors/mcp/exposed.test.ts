import { expect, test } from "vitest";
import { replyOf, startHost } from "../../support/host.ts";
import { mockServer } from "../../support/servers.ts";

const codemode = { expose: ["mock.big", "mock.set"], policy: { ask: ["mock.set"] } };
const { client, execute } = await startHost({ config: { mcpServers: { mock: mockServer() }, codemode } });
const call = async (name: string, args: object) => replyOf(await client.callTool({ name, arguments: args }));

test("a direct result that was cut says in which session the rest is", async () => {
  const { text } = await call("mock_big", { chars: 90_000 });
  const [, session] = /session="(.*?)"/.exec(text)!;
  expect((await execute({ code: "len(_)", session })).text).toBe("90000");
});

test("a direct call that waits for approval holds up no other", async () => {
  const { resume } = await call("mock_set", { v: 1 });
  expect(await call("mock_big", { chars: 2 })).toMatchObject({ text: "xx", isError: false });
  expect((await execute({ resume })).text).toContain("Parked");
});
