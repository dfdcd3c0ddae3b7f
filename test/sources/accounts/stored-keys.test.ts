// What a caller is told of an account that cannot work. Version 0.1.0 stored keys without looking at their characters.
import { expect, test } from "vitest";
import { configFrom } from "../../../src/config/load.ts";
import { personalEntries } from "../../../src/core/caller-values.ts";
import { AccountStore } from "../../../src/state/accounts.ts";
import { SECRET_KEY, signIn } from "../../doors/console/client.ts";
import { startInProcess, tokensOf } from "../../doors/http/team.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer } from "../../support/servers.ts";
import { protectedServer } from "../auth/issuer.ts";

const remote = await protectedServer();
const mcpServers = {
  crm: { url: remote.url, credentials: "caller", headers: { authorization: "Bearer ${caller:KEY}" } },
  notes: { ...mockServer(), credentials: "caller", env: { API_KEY: "${caller:KEY}" } },
  tracker: { url: remote.url, credentials: "caller" },
};
const tokens = tokensOf("ann");
const errors: string[] = [];
const { url, gateway } = await startInProcess(
  { http: { tokens } },
  { gatewayLog: (level, message) => level === "error" && errors.push(message) },
);
const ann = await signIn(url, "ann");

async function configure(http: object = { secretKeys: [SECRET_KEY] }): Promise<void> {
  errors.length = 0;
  gateway.configure(await configFrom({ mcpServers, codemode: { http: { tokens, ...http } } }, tempFolder()));
}

async function storeUnchecked(server: string, KEY: string): Promise<void> {
  await configure();
  const entry = personalEntries(gateway.config).find(({ name }) => name === server)!;
  const store = new AccountStore(gateway.store.vault, () => [SECRET_KEY], "ann", entry);
  await store.update(() => ({ id: KEY, values: { KEY } }));
}

const accountAt = async (server: string) =>
  (await ann("accounts")).find((each: any) => each.server === server);
const load = (server: string) => gateway.generation.of("ann").registry.source(server)!.load();

test.each([
  ["abcd\u200Befgh", "a zero-width space (U+200B)"],
  ["abcd\u2013efgh", "a typographic dash (U+2013)"],
])(
  "the stored key %j, which no header can carry, is named as the cause, and not the server",
  async (key, what) => {
    await storeUnchecked("crm", key);
    const fault = `KEY holds ${what} at character 5`;
    const message = await load("crm").then(String, (error: Error) => error.message);
    expect(message).toContain(`The stored ${fault}`);
    expect(message).toContain("#/accounts/crm");
    expect(message).not.toContain("efgh");
    const account = await accountAt("crm");
    expect(account).toMatchObject({ isConnected: false, fault: expect.stringContaining(fault) });
    expect(account).not.toHaveProperty("outage");
  },
);

test("a stored key that is only doubtful is still used, and its account names the character", async () => {
  await storeUnchecked("notes", "pass\u00A0word");
  expect((await load("notes")).tools).not.toEqual([]);
  expect(await accountAt("notes")).toMatchObject({
    isConnected: true,
    fault: expect.stringContaining("KEY holds a no-break space (U+00A0) at character 5"),
  });
  await ann("accounts/values", { server: "notes", values: { KEY: "password" } });
  expect(await accountAt("notes")).not.toHaveProperty("fault");
});

test("a login that needs a change of the config names the setting to the operator alone", async () => {
  await configure();
  remote.registration = "absent";
  await expect(ann("accounts/begin", { server: "tracker" })).rejects.toThrow(
    /^502 This gateway cannot log you in to "tracker". Please ask the gateway's operator, whose log has the cause.$/,
  );
  expect(errors).toContainEqual(expect.stringContaining('"oauth.clientId"'));
});

test("a gateway with no key for accounts names the setting to the operator alone", async () => {
  await configure({});
  await expect(ann("accounts")).rejects.toThrow("This gateway is not set up to keep accounts.");
  await expect(load("crm")).rejects.toThrow("This gateway is not set up to keep accounts.");
  expect(errors).toContainEqual(expect.stringContaining('"http.secretKeys"'));
});
