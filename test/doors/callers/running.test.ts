import { expect, test } from "vitest";
import { takeInventory } from "../../../src/doors/callers/inventory.ts";
import { codemode } from "../../support/cli.ts";
import { mockServer } from "../../support/servers.ts";
import { SECRET_KEY, signIn } from "../console/client.ts";
import { startEditable, startIssuer } from "../http/editable.ts";
import { eventually, join, startTeam, tokensOf } from "../http/team.ts";

test("a gateway whose store is in memory deletes from it when the command is run", async () => {
  const crm = { ...mockServer(), credentials: "caller", env: { API_KEY: "${caller:KEY}" } };
  const http = { tokens: tokensOf("ann", "bob"), secretKeys: [SECRET_KEY] };
  const { url, folder } = await startTeam({ mcpServers: { crm }, codemode: { http, store: "memory" } });
  for (const name of ["ann", "bob"])
    await (
      await signIn(url, name)
    )("accounts/values", { server: "crm", values: { KEY: "a-long-key" } });
  const ann = await join(url, "ann");
  await ann.execute("secret = 1");

  expect((await codemode(["callers", "remove", "ann"], { cwd: folder })).code).toBe(0);
  expect((await ann.execute("secret")).text).toContain("NameError");
  expect(await (await signIn(url, "ann"))("accounts")).toMatchObject([{ isConnected: false }]);
  expect(await (await signIn(url, "bob"))("accounts")).toMatchObject([{ isConnected: true }]);
});

test("a run that is stopped for the loss of its token does not pass for one of a JWT caller", async () => {
  const { jwt } = await startIssuer();
  const { url, gateway, edit, held, logs } = await startEditable({ tokens: tokensOf("cy"), jwt });
  const stopped = (await join(url, "cy")).execute("await hold()").catch(() => {});
  await held();
  await eventually(async () => expect(await gateway.store.callers.jobs()).toHaveLength(1));
  await edit({ jwt });
  await stopped;
  // The gateway makes its notes in order, so those of the stopped run come before this one.
  await gateway.forget("cy");
  await edit({ jwt, tokens: tokensOf("di") });
  const callers = await eventually(async () => {
    const known = (await takeInventory(gateway.config, gateway.store)).callers;
    expect(known.find(({ name }) => name === "di")?.isNoted).toBe(true);
    return known;
  });
  expect(callers.find(({ name }) => name === "cy")?.access).toBe("removed");
  expect(logs.filter(({ message }) => message.endsWith("callers remove cy"))).toHaveLength(1);
});
