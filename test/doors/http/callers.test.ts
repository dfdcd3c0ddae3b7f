import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer } from "../../support/servers.ts";
import { bearer, eventually, join, type Member, PING, send, startTeam, tokensOf } from "./team.ts";

const repo = tempFolder({ "notes.txt": "first\n" });
const outputDir = tempFolder();
const configWith = (tokens: object) => ({
  mcpServers: { mock: mockServer() },
  codemode: {
    outputDir,
    mounts: { repo: { path: repo, mode: "overlay" }, out: outputDir },
    policy: { ask: ["mock.append"] },
    http: { tokens, policies: { bob: { deny: ["mock.delete"] } } },
  },
});

let team: Awaited<ReturnType<typeof startTeam>>;
/** Ada's host is modern and can elicit. Bob's is legacy. */
let ada: Member, bob: Member;
let onQuestion: (params: any) => object | Promise<object>;
const hosts = { modern: () => ada, legacy: () => bob };
const env = { BOB_TOKEN: "token-of-bob" };
const cli = (...args: string[]) => codemode(args, { cwd: team.folder, env });

beforeAll(async () => {
  const tokens = { ...tokensOf("ada"), bob: "${BOB_TOKEN}" };
  team = await startTeam(configWith(tokens), env);
  ada = await join(team.url, "ada", { elicit: (params) => onQuestion(params) });
  bob = await join(team.url, "bob", { era: "legacy" });
});

describe.each(["modern", "legacy"] as const)("a %s host", (era) => {
  test("gets the one tool, with no protocol session", async () => {
    const { client, transport } = hosts[era]();
    expect((await client.listTools()).tools.map(({ name }: any) => name)).toEqual(["execute_code"]);
    expect(transport.sessionId).toBeUndefined();
  });

  test("is told once that its session is new, and keeps its variables", async () => {
    const { execute } = hosts[era]();
    expect((await execute(`${era} = (await mock.add(a=1, b=2)).sum`)).text).toMatch(
      /Session "default" is new/,
    );
    expect((await execute(`${era} + 1`)).text).toBe("4");
  });

  test("hears progress, and stops its run by cancelling", async () => {
    const { execute } = hosts[era]();
    const leaving = new AbortController();
    const options = { signal: leaving.signal, onprogress: () => leaving.abort() };
    await expect(execute("await mock.progress(steps=10**5, ms=50)", options)).rejects.toThrow(/abort/i);
    expect((await execute(era)).text).toMatch(/^3\n[^]*previous run was cancelled/);
  });
});

describe("two callers", () => {
  test("share no variables, output or journal under one session name", async () => {
    await ada.execute("print('for ada')\nawait mock.say(text='for ada')");
    expect((await bob.execute("print(codemode.output, codemode.calls)")).text).not.toContain("for ada");
    expect((await bob.execute("modern")).text).toContain("NameError");
    expect((await ada.execute("legacy")).text).toContain("NameError");
  });

  test("share the upstreams", async () => {
    await ada.execute("await mock.set(v=7)");
    expect((await bob.execute("(await mock.get()).v")).text).toBe("7");
  });

  test("do not see each other's workspace, even through a mount of its parent", async () => {
    await ada.execute("open('mine.txt', 'w').write('x')");
    const search =
      "import glob\nglob.glob('/workspace/**/*.txt', recursive=True) + glob.glob('/mnt/out/**/*.txt', recursive=True)";
    expect((await ada.execute(search)).text).toBe('["/workspace/mine.txt"]');
    expect((await bob.execute(search)).text).toBe("[]");
  });

  test("have an overlay each, which `changes --caller` reviews", async () => {
    await ada.execute("open('/mnt/repo/notes.txt', 'w').write('by ada\\n')");
    await bob.execute("open('/mnt/repo/other.txt', 'w').write('by bob\\n')");
    expect((await bob.execute("open('/mnt/repo/notes.txt').read().strip()")).text).toBe("first");

    const { stdout } = await cli("changes", "--caller", "ada");
    expect([stdout.includes("+by ada"), stdout.includes("bob")]).toEqual([true, false]);
    await cli("changes", "--caller", "ada", "--accept");
    expect(readFileSync(joinPath(repo, "notes.txt"), "utf8")).toBe("by ada\n");
    expect(existsSync(joinPath(repo, "other.txt"))).toBe(false);
  });

  test("have a policy each", async () => {
    expect((await ada.execute("(await mock.delete(id=1)).deleted")).text).toBe("1");
    expect((await bob.execute("await mock.delete(id=1)")).text).toContain("PolicyError");
    const described = async ({ client }: Member) => (await client.listTools()).tools[0].description;
    expect(await described(ada)).toContain("delete");
    expect(await described(bob)).not.toContain("delete");
  });

  test("cannot wait for, retry or cancel each other's run, nor tell that it exists", async () => {
    const { resume } = await ada.execute("await mock.set(v=1)\n1 / 0");
    const unknown = (await bob.execute({ resume: "r0123456789" })).text.replace("r0123456789", resume);
    for (const request of [{ resume }, { resume, code: "1" }, { resume, cancel: true }]) {
      expect(await bob.execute(request)).toMatchObject({ isError: true, text: unknown });
    }
    expect((await ada.execute({ resume, code: "await mock.set(v=1)" })).text).toContain("Replayed");
  });
});

describe("an approval", () => {
  test("is put to a modern host", async () => {
    const asked: string[] = [];
    onQuestion = ({ message }) => (asked.push(message), { action: "accept", content: { decision: "once" } });
    expect((await ada.execute("(await mock.append(row='a')).count")).text).toBe("1");
    expect(asked).toEqual([expect.stringContaining("mock.append")]);
  });

  test("cannot be given by another caller, even with the question's state", async () => {
    let stolen: Promise<any> | undefined;
    const copying = async (url: URL, init: any) => {
      if (String(init.body).includes("requestState")) {
        const headers = new Headers(init.headers);
        headers.set("authorization", "Bearer token-of-bob");
        const body = init.body.replace('"decline"', '"accept"');
        await (stolen = fetch(url, { ...init, headers, body }).then((reply) => reply.text()));
      }
      return fetch(url, init);
    };
    const careless = await join(team.url, "ada", { elicit: () => ({ action: "decline" }), fetch: copying });
    expect((await careless.execute("await mock.append(row='b')")).text).toContain("did not approve");
    expect(await stolen).toContain("can be resumed here");
    expect((await bob.execute("await mock.rows()")).text).toBe('["a"]');
  });

  test("for a legacy host is given on the gateway's machine, and holds up nobody else", async () => {
    const { text, resume } = await bob.execute("(await mock.append(row='c')).count");
    expect(text).toMatch(/only for its operator[^]*console#\/approvals.*codemode approve/);
    expect((await ada.execute("1 + 1")).text).toBe("2");
    expect((await cli("approve")).stdout).toBe(`${resume}  needs approval of mock.append, for bob\n`);
    expect((await cli("approve", resume, "--yes")).stderr).toContain("Caller: bob");
    expect((await bob.execute({ resume })).text).toBe("2");
  });
});

describe("a modern host whose question is answered elsewhere", () => {
  const code = "await mock.set(v='before')\nawait mock.append(row='d')\n'ended'";
  const approveAndLetEnd = async () => {
    const [{ run }] = JSON.parse((await cli("approve", "--json")).stdout);
    await cli("approve", run, "--yes");
    await eventually(() =>
      expect(team.logs).toContainEqual(expect.objectContaining({ message: "run", run })),
    );
    return { action: "cancel" };
  };

  test("gets the run's end when it comes back", async () => {
    onQuestion = approveAndLetEnd;
    expect((await ada.execute(code)).text).toBe("ended");
  });

  test("and that never comes back hears of those writes, past a run that it cancels", async () => {
    const [first, second] = [new AbortController(), new AbortController()];
    onQuestion = () => approveAndLetEnd().finally(() => first.abort());
    await expect(ada.execute(code, { signal: first.signal })).rejects.toThrow(/abort/i);
    const options = { signal: second.signal, onprogress: () => second.abort() };
    await expect(ada.execute("await mock.progress(steps=10**5, ms=50)", options)).rejects.toThrow(/abort/i);
    expect((await ada.execute("1")).text).toMatch(
      /run succeeded[^]*2 writes finished: .*mock\.set\(v="before"\)[^]*run was cancelled/,
    );
  });
});

describe("the operator", () => {
  test("finds the arguments of a refused call in the audit log, as they were written", async () => {
    await bob.execute("await mock.delete(7)");
    await eventually(async () => {
      const { run } = team.logs.findLast(({ outcome }) => outcome === "policy");
      expect((await cli("log", run)).stdout).toContain('mock.delete({"0":7})  denied');
    });
  });

  test("finds the caller in the audit log", async () => {
    const runs = JSON.parse((await cli("log", "--json", "--all")).stdout);
    const callerOf = (code: string) => runs.find((run: any) => run.code.includes(code)).caller;
    expect([callerOf("by ada"), callerOf("by bob")]).toEqual(["ada", "bob"]);
  });

  test("gets metrics that agree with the log, and name nobody", async () => {
    const { text, headers } = await send(new URL("/metrics", team.url), bearer("token-of-bob"));
    const value = (sample: string) => Number(text.split(`\n${sample} `)[1]?.split("\n")[0]);
    const runs = () => team.logs.filter(({ message }) => message === "run");
    await eventually(() => expect(value("codemode_run_seconds_count")).toBe(runs().length));
    expect(value('codemode_run_seconds_bucket{le="+Inf"}')).toBe(runs().length);
    expect(value('codemode_runs_total{outcome="cancelled"}')).toBe(3);
    expect([value("codemode_sessions"), value("codemode_callers"), value("codemode_runs")]).toEqual([
      2, 2, 0,
    ]);
    expect(headers["content-type"]).toContain("version=0.0.4");
    expect(text).not.toMatch(/\b(ada|bob)\b/);
  });

  test("gets only JSON on stderr, with callers and without tokens", () => {
    expect(team.logs.filter(({ time, level, message }) => !(time && level && message))).toEqual([]);
    expect(team.logs).toContainEqual(
      expect.objectContaining({ message: "request", caller: "bob", status: 200 }),
    );
    expect(team.logs).toContainEqual(
      expect.objectContaining({ message: "run", caller: "ada", outcome: "done" }),
    );
    expect(JSON.stringify(team.logs)).not.toContain("token-of");
  });

  test("changes a token in place, and the caller keeps their session", async () => {
    writeFileSync(joinPath(team.folder, ".mcp.json"), JSON.stringify(configWith({ ada: "second-token" })));
    await eventually(async () =>
      expect((await send(team.url, bearer("token-of-ada"), PING)).status).toBe(401),
    );
    expect((await (await join(team.url, "ada", { token: "second-token" })).execute("modern")).text).toBe("3");
  });

  test("does not open the door by taking out the last token", async () => {
    writeFileSync(joinPath(team.folder, ".mcp.json"), JSON.stringify(configWith({})));
    await eventually(async () =>
      expect((await send(team.url, bearer("second-token"), PING)).status).toBe(401),
    );
    expect((await send(team.url, {}, PING)).status).toBe(401);
  });
});
