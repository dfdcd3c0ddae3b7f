// A name passes from one person to the next while the gateways run, on any store.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { KINDS } from "../../../src/doors/callers/kinds.ts";
import { description, get, inFile, recordingServer } from "../../sources/api/stage.ts";
import { protectedServer } from "../../sources/auth/issuer.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer } from "../../support/servers.ts";
import { SECRET_KEY, signIn } from "../console/client.ts";
import { type Serving, spawnServer } from "../http/serving.ts";
import { eventually, join } from "../http/team.ts";
import { ownCache } from "./cache.ts";

const KEY = '(await crm.env(name="API_KEY"))["value"]';

/** Each replica has a disk of its own. The commands run beside the first, and the callers use the last. */
export function testRemoval(replicas: number, storeOf: () => Promise<string | undefined>): void {
  const cwd = tempFolder({ "notes/a.txt": "original" });
  const disks = Array.from({ length: replicas }, () => ({
    XDG_STATE_HOME: tempFolder(),
    XDG_CACHE_HOME: ownCache(),
  }));
  const gateways: Serving[] = [];
  let setTokens: (tokens: object) => void;
  let url: string;

  // The commands get neither the tokens' variables nor the key's.
  const cli = (...args: string[]) => codemode(args, { cwd, env: disks[0] });
  const listed = async () =>
    JSON.parse((await codemode(["callers", "--json"], { cwd, env: disks.at(-1) })).stdout);
  const warnings = () => gateways.at(-1)!.logs.filter(({ message }) => message?.includes("callers remove"));
  const secrets = { ANN: "token-of-ann", ANN2: "token-of-ann2", NEXT: "token-of-next", KEY: SECRET_KEY };

  beforeAll(async () => {
    const mcpServers = {
      crm: { ...mockServer(), credentials: "caller", env: { API_KEY: "${caller:KEY}" } },
      tracker: { url: (await protectedServer()).url, credentials: "caller" },
    };
    const mounts = { notes: { path: "notes", mode: "overlay" } };
    const own = { credentials: "caller", headers: { "X-Key": "${caller:KEY}" } };
    const baseUrl = (await recordingServer({})).origin;
    const apis = { shop: { openapi: inFile(description({ "/me": get("me") })), baseUrl, ...own } };
    const settings = { store: await storeOf(), apis, mounts, policy: { ask: ["crm.append"] } };
    setTokens = (tokens) => {
      const config = { mcpServers, codemode: { ...settings, http: { tokens, secretKeys: ["${KEY}"] } } };
      writeFileSync(joinPath(cwd, ".mcp.json"), JSON.stringify(config));
    };
    setTokens({ ann: "${ANN}", ann2: "${ANN2}" });
    gateways.push(...(await Promise.all(disks.map((disk) => spawnServer(cwd, { ...disk, ...secrets })))));
    url = gateways.at(-1)!.url;
  });
  afterAll(() => Promise.all(gateways.map((gateway) => gateway.stop())));

  async function storeEverything(name: string): Promise<void> {
    const [host, page] = await Promise.all([join(url, name), signIn(url, name)]);
    for (const server of ["crm", "shop"])
      await page("accounts/values", { server, values: { KEY: `key-of-${name}` } });
    await page("accounts/begin", { server: "tracker" });
    const { resume } = await host.execute(`secret = "secret of ${name}."
for path in ["/workspace/a.txt", "/mnt/notes/a.txt"]:
    with open(path, "w") as file: file.write(secret)
def greet(): return "secret of ${name}."
for version in range(2): await codemode.save("greet", greet)
await scripts.greet()
await crm.stats()
await codemode.describe("shop.me")
await crm.append(row=1)
1 / 0`);
    await codemode(["approve", resume!, "--always"], { cwd, env: { ...disks[0], ...secrets } });
    expect((await host.execute({ resume })).text).toContain("ZeroDivisionError");
  }

  /** The audit log is left out, since it stays. */
  function filesWith(text: string): string[] {
    return disks
      .flatMap((disk) => readdirSync(disk.XDG_STATE_HOME, { recursive: true, withFileTypes: true }))
      .filter((entry) => entry.isFile() && !/(audit|store)$/.test(entry.parentPath))
      .map((entry) => joinPath(entry.parentPath, entry.name))
      .filter((path) => readFileSync(path, "utf8").includes(text));
  }

  test("every kind is listed for each caller", async () => {
    await Promise.all([storeEverything("ann"), storeEverything("ann2")]);
    // Shapes are saved a moment after they are learned.
    const rows = await eventually(async () => {
      const all = await listed();
      expect(all.map(({ stored }: any) => stored.shapes > 0)).toEqual([true, true]);
      return all;
    });
    for (const { access, lastSeen, stored } of rows) {
      expect(stored).toMatchObject({ accounts: 2, listings: 2 });
      expect(Object.keys(stored)).toEqual(KINDS.map(({ id }) => id));
      expect({ access, isSeen: Date.parse(lastSeen) > 0 }).toEqual({ access: "token", isSeen: true });
    }
    expect(warnings()).toEqual([]);
  });

  test("the log warns of a name that has lost its token", async () => {
    setTokens({ ann2: "${ANN2}" });
    await eventually(() => expect(warnings()).toHaveLength(1));
    expect(warnings()[0].message).toMatch(/ann cannot get in.* 2 accounts.*: codemode callers remove ann$/);
    expect((await cli("callers")).stdout).toMatch(/^ann +removed +\d{4}-.* 2 accounts.*\nann2 +token /m);
  });

  test("after the removal nothing of the name is left, and the audit log says so", async () => {
    const [, other] = await listed();
    expect(filesWith("secret of ann.")).not.toEqual([]);
    const { code, stdout, stderr } = await cli("callers", "remove", "ann");
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    expect(stdout).toMatch(
      /^Deleted what ann had stored: 1 run, .*1 sign-in, 1 unfinished login, 1 exception, .*2 accounts/,
    );
    expect(await listed()).toEqual([other]);
    expect(filesWith("secret of ann.")).toEqual([]);

    const audit = joinPath(disks[0]!.XDG_STATE_HOME, "codemode/audit/000001.jsonl");
    const last = JSON.parse(readFileSync(audit, "utf8").trim().split("\n").at(-1)!);
    expect(last).toMatchObject({ event: "remove", caller: "ann", deleted: { accounts: 2 } });
    expect((await codemode(["log"], { cwd, env: { ...disks[0], ...secrets } })).stderr).toBe("");
  });

  test("the name's next holder inherits nothing, and the other caller has lost nothing", async () => {
    setTokens({ ann: "${NEXT}", ann2: "${ANN2}" });
    const [next, other] = await Promise.all([eventually(() => join(url, "next")), join(url, "ann2")]);
    const look = `import os
[globals().get("secret"), os.listdir("/workspace"), open("/mnt/notes/a.txt").read()]`;
    expect((await next.execute(look)).text).toContain('[null, [], "original"]');
    expect((await next.execute("await scripts.greet()")).text).toContain("NameError");
    expect((await next.execute(KEY)).text).toContain("needs the user's own account");
    await (
      await signIn(url, "next")
    )("accounts/values", { server: "crm", values: { KEY: "key-of-next" } });
    expect((await next.execute("await crm.append(row=1)")).text).toContain("needs approval");

    expect((await other.execute(look)).text).toBe('["secret of ann2.", ["a.txt"], "secret of ann2."]');
    const uses = `await crm.append(row=1)\n[await scripts.greet(), ${KEY}]`;
    expect((await other.execute(uses)).text).toContain('["secret of ann2.", "key-of-ann2"]');
    expect(warnings()).toHaveLength(1);
  });

  test("a caller who is at work is stopped, saves nothing back, and is said to have a token still", async () => {
    const { stderr } = await cli("callers", "remove", "ann");
    expect(stderr).toContain("The token of ann still lets them in.");
    expect((await codemode(["approve", "--json"], { cwd, env: { ...disks[0], ...secrets } })).stdout).toBe(
      "[]\n",
    );
    // A gateway that stops saves all that it still holds.
    await Promise.all(gateways.map((gateway) => gateway.stop()));
    expect((await listed()).map(({ name }: any) => name)).toEqual(["ann2"]);
  });
}
