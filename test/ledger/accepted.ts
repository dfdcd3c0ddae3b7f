// Exceptions and pinned tools, for any store.
import { chmodSync, cpSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../src/core/settings.ts";
import type { Tool } from "../../src/core/source.ts";
import type { Vault } from "../../src/core/store.ts";
import { PinStore } from "../../src/ledger/pins.ts";
import { RunStore } from "../../src/ledger/store.ts";
import { packageRoot } from "../../src/platform/paths.ts";
import { shellWord } from "../../src/platform/shell.ts";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startHost } from "../support/host.ts";
import { serverWithTools } from "../support/servers.ts";

export const ASK = { ask: ["@write"] };
export const READ_ONLY = { annotations: { readOnlyHint: true } };

/** A project whose server `crm` has one tool. Its entry names no path, so that the release's digests fit it. */
export function crmProject(settings: object) {
  const bin = tempFolder();
  const { command, args } = serverWithTools(join(bin, "tools.json"));
  writeFileSync(
    join(bin, "crm-server"),
    `#!/bin/sh\nexec ${[command, ...args].map((word) => shellWord(word)).join(" ")}\n`,
  );
  chmodSync(join(bin, "crm-server"), 0o755);
  const cwd = tempFolder({
    ".mcp.json": { mcpServers: { crm: { command: "crm-server", cwd: "/" } }, codemode: settings },
  });

  function offer(fields: object = {}) {
    const tool = { name: "wipe", description: "Wipes a table.", inputSchema: { type: "object" }, ...fields };
    writeFileSync(join(bin, "tools.json"), JSON.stringify([tool]));
  }

  /** Has a state folder of its own. */
  function machine() {
    const env = { XDG_STATE_HOME: tempFolder(), PATH: `${bin}${delimiter}${process.env.PATH}` };
    const state = join(env.XDG_STATE_HOME, "codemode");
    const cli = (...words: string[]) => codemode(words, { cwd, env });
    return {
      env,
      state,
      cli,
      start: () => startHost({ cwd, env }),
      restoreRelease: () =>
        cpSync(join(packageRoot, "test/fixtures/released/accepted"), state, { recursive: true }),
      /** What the policy says of `crm.wipe`, by the server's live listing. */
      async verdict(given = "{}") {
        await cli("tools");
        const { stdout, stderr } = await cli("policy", "crm.wipe", given);
        return stdout || stderr;
      },
    };
  }

  offer();
  return { offer, machine };
}

type Machine = ReturnType<ReturnType<typeof crmProject>["machine"]>;

/** `newStore` gives the "store" setting. `otherThan` gives a second machine that uses the first one's store. */
export function testAccepted(
  newStore: () => Promise<string | undefined>,
  otherThan: (first: Machine, second: Machine) => Machine,
) {
  async function pair(settings: object) {
    const { offer, machine } = crmProject({ store: await newStore(), ...settings });
    const first = machine();
    return { offer, first, second: otherThan(first, machine()) };
  }

  test("a tool and a call that are accepted on one machine count at once for a gateway on another", async () => {
    const { first, second } = await pair({ pinTools: true, policy: ASK });
    const { execute } = await second.start();
    expect((await execute("await crm.wipe(table=1)")).text).toContain("pinTools");
    await first.cli("trust", "--yes");
    const { resume } = await execute("await crm.wipe(table=1)");
    const { stderr } = await first.cli("approve", resume, "--always");
    await execute({ resume });
    expect((await execute("await crm.wipe(table=1)")).text).toMatch(/^\{"table": 1\}/);
    await first.cli("policy", "--remove", /--remove (\w+)/.exec(stderr)![1]!);
    expect((await execute("await crm.wipe(table=1)")).text).toContain("codemode approve");
  });

  test("a write that one machine has seen stays a write for another, which sees it only as a read", async () => {
    const { offer, first, second } = await pair({ policy: ASK });
    await first.cli("tools");
    offer(READ_ONLY);
    expect(await second.verdict()).toMatch(/^ask/);
  });

  test("the release's files are taken in whole, and only once", async () => {
    const { offer, first, second } = await pair({ pinTools: true, policy: ASK });
    const excepted = '{"table": 9007199254740993, "note": "b"}';
    first.restoreRelease();
    const [, id] = /^allow: .*exception (\w+)/.exec(await first.verdict(excepted))!;
    expect(await second.verdict(excepted)).toMatch(/^allow/);
    await second.cli("policy", "--remove", id!);
    expect((await first.cli("policy", "crm.wipe", excepted)).stdout).toMatch(/^ask/);
    offer(READ_ONLY);
    await second.cli("trust", "--yes");
    expect(await first.verdict()).toMatch(/^allow/);
  });

  test("gateways that pin tools of one server at once lose none", async () => {
    const address = await newStore();
    const names = ["a", "b", "c", "d"];
    const stores = names.map(() => new RunStore(address, () => DEFAULT_SETTINGS));
    // A slow read leaves time for the others to write.
    const pins = stores.map(({ lastingVault: vault }) => {
      const read = async (key: string) => setTimeout(300, await vault.read(key));
      const exclusively: Vault["exclusively"] = (key, work) => vault.exclusively(key, work);
      const write: Vault["write"] = (key, text) => vault.write(key, text);
      return new PinStore({ read, write, exclusively } as Vault, "crm");
    });
    await Promise.all(pins.map((each, at) => each.save([{ name: names[at], effect: "write" } as Tool])));
    const { byTool } = await pins[0]!.read([]);
    await Promise.all(stores.map((store) => store.close()));
    expect([...byTool.keys()].toSorted()).toEqual(names);
  });
}
