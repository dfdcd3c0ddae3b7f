// A team gateway of version 0.1.0 wrote the files in fixtures/released/store, and was then killed. These tests upgrade it.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join as joinPath } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { sha256 } from "../../src/platform/digest.ts";
import { packageRoot } from "../../src/platform/paths.ts";
import { SECRET_KEY } from "../doors/console/client.ts";
import { spawnServer } from "../doors/http/serving.ts";
import { join, tokensOf } from "../doors/http/team.ts";
import { rowsIn } from "../e2e/kills.ts";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { mockServer } from "../support/servers.ts";

const FIXTURES = joinPath(packageRoot, "test/fixtures/released/store");
const DAY_MS = 86_400_000;

/** Approvals are bound to this entry, so it names nothing that differs between machines. Its program is in HOME. */
const MOCK = { command: "node", args: ["-e", "require(os.homedir() + '/mock.cjs')"], cwd: "/" };
const ROWS = joinPath(tempFolder({ rows: "" }), "rows");
const program = pathToFileURL(mockServer().args[0]!).href;
writeFileSync(
  joinPath(homedir(), "mock.cjs"),
  `process.env.MOCK_ROWS = ${JSON.stringify(ROWS)}; import("${program}");`,
);

/** Loads a dump into a new store, and gives the "store" setting for it. */
type Load = (dump: string, stateFolder: string) => Promise<string | undefined>;

export function testReleasedStore(kind: "sqlite" | "postgres", load: Load): void {
  const read = (name: string) => readFileSync(joinPath(FIXTURES, kind, name), "utf8");
  const events = rowsIn(joinPath(FIXTURES, kind, "000001.jsonl"));
  const idOf = (text: string): string => events.find(({ code }) => code?.includes(text)).run;

  /** The project and the state folder as the release left them, with `guarded` as that server's entry. */
  async function upgraded(guarded: object) {
    const env = { XDG_STATE_HOME: tempFolder({ "codemode/audit/000001.jsonl": read("000001.jsonl") }) };
    const state = joinPath(env.XDG_STATE_HOME, "codemode");
    const script = joinPath(state, "scripts", sha256("ada").slice(0, 32), "greet.py");
    cpSync(joinPath(FIXTURES, "scripts/greet.py"), script);
    cpSync(
      joinPath(FIXTURES, "script-versions"),
      joinPath(state, "script-versions/1", sha256(script).slice(0, 32)),
      {
        recursive: true,
      },
    );
    const cwd = tempFolder({ ".mcp.json": { mcpServers: {} } });
    // A question waits for 23 days at most, and on SQLite a session's key depends on the config's paths.
    const place = sha256(JSON.stringify([cwd, (await loadConfig({ cwd })).files.map(({ path }) => path)]));
    const dump = read("dump.sql")
      .replaceAll("<tomorrow>", `${Date.now() + DAY_MS}`)
      .replaceAll(/<session (\w+)>/g, (_match, name) => sha256(JSON.stringify([place, "ada", name])));
    const crm = { ...MOCK, credentials: "caller", env: { API_KEY: "${caller:KEY}" } };
    const http = { tokens: tokensOf("ada"), secretKeys: [SECRET_KEY] };
    const settings = { store: await load(dump, state), http, policy: { ask: ["guarded.append"] } };
    const config = { mcpServers: { mock: MOCK, guarded, crm }, codemode: settings };
    writeFileSync(joinPath(cwd, ".mcp.json"), JSON.stringify(config));
    const gateway = await spawnServer(cwd, env);
    const ada = await join(gateway.url, "ada");
    const cli = (...args: string[]) => codemode(args, { cwd, env });
    const json = async (...args: string[]) => JSON.parse((await cli(...args, "--json")).stdout);
    /** The reply to a request, with the rows that the servers got meanwhile. */
    async function send(request: object) {
      const before = rowsIn(ROWS).length;
      const reply = await ada.execute(request);
      return { ...reply, rows: rowsIn(ROWS).slice(before) };
    }
    return { cli, json, send, stop: () => gateway.stop("SIGKILL") };
  }

  describe("with the same servers", () => {
    let team: Awaited<ReturnType<typeof upgraded>>;
    beforeAll(async () => (team = await upgraded(MOCK)).stop);

    test("every job is listed as it ended", async () => {
      const statuses = (await team.json("runs")).map(({ status }: any) => status);
      expect(statuses).toEqual([
        ...Array(4).fill("done"),
        "failed",
        ...Array(2).fill("unapproved"),
        ...Array(4).fill("interrupted"),
        "done",
        "interrupted",
      ]);
    });

    test("the audit log tells of a run's calls", async () => {
      const id = idOf("die=True");
      const calls = (each: any[]) => each.filter(({ run, event }) => run === id && event === "call");
      expect(calls(await team.json("log", id))).toEqual(calls(events));
    });

    test("a chain of retries has each call once, under the number that its last reply gave", async () => {
      expect((await team.json("runs", idOf("die=True"))).calls).toMatchObject([
        { id: 6, arguments: { row: "chain 2" }, state: "unknown" },
        { id: 9, arguments: { a: 1, b: 2 }, state: "done" },
        { id: 10, arguments: { row: "chain 1" }, state: "done" },
        { id: 11, arguments: { row: "chain 3" }, state: "done" },
      ]);
    });

    test("its next retry replays what finished, keeps the acknowledgement, and says what was not compared", async () => {
      const code = `total = (await mock.add(a=1, b=2))["sum"]
for row in ["chain 1", "chain 3", total]: await mock.append(row=row)`;
      const { rows, text } = await team.send({ resume: idOf("die=True"), code });
      expect(rows).toEqual([3]);
      expect(text).toMatch(/did not record which server "mock" was/);
    });

    test("a killed run is not repeated, has its variables, and stops at the write that was in flight", async () => {
      const { run: resume, code } = events.find((event) => event.code?.includes("in flight"));
      const resent = await team.send({ code, session: "e", timeout: 5 });
      expect(resent.rows).toEqual([]);
      expect(resent.text).toContain(`This same script was sent before, as run ${resume}`);

      const stopped = await team.send({ resume });
      expect(stopped.rows).toEqual([]);
      expect(stopped.text).toContain('Outcome unknown: #15 mock.slow_write(i="in flight"');

      const rest = await team.send({ resume, code: "for row in rows: await mock.append(row=row)" });
      expect(rest.rows).toEqual(["killed 2"]);
    });

    test("the unanswered questions still wait, in the same words", async () => {
      const plan = idOf("waiting plan");
      expect((await team.json("approve")).map(({ run }: any) => run)).toEqual([plan, idOf("waiting call")]);
      const { stderr } = await team.cli("approve", plan, "--yes");
      expect(stderr).toContain('guarded.append (#2)\n  row: {"after":"<i of #1>"}');
      const { rows } = await team.send({ resume: plan, session: "e" });
      expect(rows).toEqual(["waiting plan", { after: "waiting plan" }]);
    });

    test("a single call that waited is sent once it is approved", async () => {
      const resume = idOf("waiting call");
      await team.cli("approve", resume, "--yes");
      expect((await team.send({ resume, session: "e" })).rows).toEqual(["waiting call"]);
    });

    test.each([
      ["approved plan", ["approved plan", { after: "approved plan" }]],
      ["approved call", ["approved call"]],
    ])("the %s is sent once, with no new question", async (name, rows) => {
      const request = { resume: idOf(name), session: "e" };
      expect((await team.send(request)).rows).toEqual(rows);
      expect((await team.send(request)).rows).toEqual([]);
    });

    test("a retry of the denied plan is a plan again", async () => {
      const request = { resume: idOf("denied plan"), code: 'await mock.append(row="unseen")' };
      const { rows, text } = await team.send(request);
      expect(rows).toEqual([]);
      expect(text).toContain("needs approval of a plan of 1 write");
      expect(text).not.toContain("did not record");
    });

    test("a session has its values, its function and its class", async () => {
      const code = "[big, day.isoformat(), double(4), basket.total(), isinstance(basket, Basket)]";
      const { text } = await team.send({ session: "kept", code });
      expect(text).toBe('[9007199254740993, "2024-02-29", 8, 6, true]');
    });

    test("a caller's account opens", async () => {
      const { text } = await team.send({ session: "kept", code: '(await crm.env(name="API_KEY"))["value"]' });
      expect(text).toBe("adas-own-key");
    });

    test("a saved script runs, and has its earlier versions", async () => {
      expect((await team.send({ session: "kept", code: "await scripts.greet()" })).text).toBe("third");
      const { stdout } = await team.cli("scripts", "show", "greet", "--back", "2", "--caller", "ada");
      expect(stdout).toContain('return "first"');
    });

    test("all that the caller stored is listed, and can be deleted", async () => {
      const stored = { variables: expect.any(Number), accounts: 1, scripts: 1, scriptVersions: 2 };
      expect(await team.json("callers")).toMatchObject([{ name: "ada", stored }]);
      expect((await team.json("callers", "remove", "ada")).deleted).toMatchObject(stored);
      expect(await team.json("callers")).toEqual([]);
      expect((await team.json("runs")).filter(({ caller }: any) => caller)).toEqual([]);
      expect((await team.send({ session: "kept", code: "big" })).text).toContain("NameError");
      expect((await team.send({ session: "kept", code: "await crm.stats()" })).text).toContain("own account");
    });
  });

  describe("with a changed server", () => {
    let team: Awaited<ReturnType<typeof upgraded>>;
    beforeAll(async () => (team = await upgraded({ ...MOCK, env: { REGION: "eu" } })).stop);

    test.each(["approved plan", "approved call"])("the %s is asked about again", async (name) => {
      const { rows, text, resume } = await team.send({ resume: idOf(name), session: "one" });
      expect(rows).toEqual([]);
      expect(text).toContain("[Parked: it needs approval");
      await team.send({ resume, cancel: true });
    });
  });
}
