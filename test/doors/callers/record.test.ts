// What an operator's commands do to a JWT, and what `codemode log` then tells of them.
import { expect, test } from "vitest";
import { localUser } from "../../../src/runs/approvals/answer.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { startEditable, startIssuer } from "../http/editable.ts";
import { eventually, join, tokensOf } from "../http/team.ts";

const { jwt, sign } = await startIssuer();
const http = { tokens: tokensOf("ann"), jwt };
const team = await startEditable(http);
const cwd = tempFolder({ ".mcp.json": { mcpServers: {}, codemode: { http } } });

const cli = (...args: string[]) => codemode(args, { cwd });
/** Providers give the time of issue in whole seconds. */
const issue = (name: string) => sign(name, { iat: Math.floor(Date.now() / 1000) });

test("`runs --cancel` is on record once, with who stopped the run", async () => {
  const { resume } = await (await join(team.url, "ann")).execute("await send(row=1)");
  await eventually(async () => expect(await team.gateway.store.questions.waiting()).toHaveLength(1));
  expect((await cli("runs", resume, "--cancel")).stderr).toContain("is cancelled");
  await cli("runs", resume, "--cancel");
  const events: { event: string }[] = JSON.parse((await cli("log", resume, "--json")).stdout);
  expect(events.filter(({ event }) => event === "stop")).toMatchObject([
    { run: resume, caller: "ann", by: localUser(), route: "runs" },
  ]);
});

test("a removal refuses the JWTs of a name that has stored nothing, and takes one issued right after it", async () => {
  const old = await issue("zoe");
  expect((await team.ping(old)).status).toBe(200);
  const { stderr } = await cli("callers", "remove", "zoe");
  const fresh = await issue("zoe");
  expect(stderr).toContain("Any JWT that has been issued for that name no longer works.");
  expect((await team.ping(old)).status).toBe(401);
  expect((await team.ping(fresh)).status).toBe(200);
});

test("`log` lists removals among the runs, and keeps them out of the runs' JSON", async () => {
  await cli("callers", "remove", "ann");
  const [all, ofZoe, runs, removals] = await Promise.all([
    cli("log"),
    cli("log", "--caller", "zoe"),
    cli("log", "--json"),
    cli("log", "--removals", "--json"),
  ]);
  expect(all.stdout).toMatch(/failed +ann .*\n.*remove zoe deleted nothing\n.*remove ann deleted 1 run/);
  expect(ofZoe.stdout).toMatch(/^\S+ {2}callers remove zoe deleted nothing\n$/);
  expect(JSON.parse(runs.stdout)).toMatchObject([{ caller: "ann", status: "failed" }]);
  expect(JSON.parse(removals.stdout)).toMatchObject([
    { event: "remove", caller: "zoe", deleted: {} },
    { event: "remove", caller: "ann", deleted: { runs: 1 } },
  ]);
});
