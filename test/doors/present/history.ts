import { writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { expect } from "vitest";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer, serverWithTools } from "../../support/servers.ts";
import { PATIENT, signIn } from "../console/client.ts";
import { eventually, join, startTeam, tokensOf } from "../http/team.ts";

export const SECRET = "sk-of-the-mock-server";
export const LONG_TEXT = `${"word ".repeat(2000)}end`;

const RESUMED = `import os, time
await mock.append(row="before")
while not os.path.exists("/mnt/signals/go"): time.sleep(0.02)
await mock.append(row="after")`;
const LARGE = `for at in range(1, 1202):
    if at == 601: await mock.delete(id=at)
    elif at == 700:
        try: await mock.fail(message="no such " + "customer")
        except Exception: pass
    elif at == 800: await mock.set(v="word " * 2000 + "end")
    else: await mock.get()`;

/** A team's gateway, whose caller "ada" has a job of each kind. The gateway before it was killed. */
export async function startWithHistory() {
  const signals = tempFolder();
  const env = { XDG_STATE_HOME: tempFolder() };
  const config = {
    mcpServers: {
      mock: { ...mockServer(), cwd: signals, env: { API_KEY: SECRET } },
      billing: serverWithTools([{ name: "send-invoice", inputSchema: { type: "object" } }]),
    },
    codemode: { ...PATIENT, mounts: { signals }, http: { tokens: tokensOf("ada"), admins: ["ada"] } },
  };
  const killed = await startTeam(config, env);
  let api = await signIn(killed.url, "ada");
  const idOf = (search: string, summary = /./) =>
    eventually(async () => {
      const [line] = (await api(`runs?search=${search}`)).runs;
      expect(line.summary).toMatch(summary);
      return line.id as string;
    });
  const first = await join(killed.url, "ada");
  first.execute(RESUMED).catch(() => {});
  const resumed = await idOf("signals", /^1 × mock.append$/);
  first.execute({ code: "await mock.slow_write(i=1, ms=600_000)", session: "other" }).catch(() => {});
  const lost = await idOf("slow_write", /\(sent\)/);
  await killed.stop("SIGKILL");
  writeFileSync(joinPath(signals, "go"), "");

  const team = await startTeam(config, env);
  api = await signIn(team.url, "ada");
  const host = await join(team.url, "ada", { elicit: () => ({ action: "decline" }) });
  const dryRun = codemode(["run", "--dry-run", "--json", "-c", "await mock.append(row='dry')"], {
    cwd: team.folder,
    env,
  });
  expect((await host.execute({ resume: resumed })).text).toContain("Replayed");
  await host.execute({ code: "for row in 'ab': await mock.append(row='denied ' + row)", plan: true });
  await host.execute(LARGE);
  await host.execute(`async def bill(to):
    await billing.send_invoice(to=f"INV-{to}", **{(await mock.env(name="API_KEY")).value: 1})`);
  await host.execute("await bill(40 + 2)");
  const ids = {
    resumed,
    lost,
    denied: await idOf("denied"),
    dry: JSON.parse((await dryRun).stdout).id as string,
    large: await idOf("range(1"),
    billed: await idOf("await%20bill(40"),
  };
  return { ...team, env, api, host, ids };
}
