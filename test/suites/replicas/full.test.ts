import { beforeAll, describe, expect, test } from "vitest";
import { MB } from "../../../src/core/limits.ts";
import type { HttpSettings } from "../../../src/core/settings.ts";
import { bytesOf, holdingsOf } from "../../../src/doors/http/memory.ts";
import {
  bearer,
  eventually,
  join,
  type Member,
  send,
  startInProcess,
  tokensOf,
} from "../../doors/http/team.ts";

describe("a full gateway", () => {
  let team: Awaited<ReturnType<typeof startInProcess>>;
  let hog: Member, ada: Member, bob: Member;
  /** Scripts that wait in `hold()`. */
  const held: (() => void)[] = [];
  const release = () => held.splice(0).forEach((resume) => resume());
  const holding = (count: number) => eventually(() => expect(held).toHaveLength(count));
  const limitMemory = (limits: Partial<HttpSettings>) => {
    const { config, settings } = team.gateway;
    team.gateway.configure({ ...config, settings: { ...settings, http: { ...settings.http, ...limits } } });
  };
  const megabytesOf = async (name: string) =>
    bytesOf(await holdingsOf(team.gateway.executor.caller(name))) / MB;

  beforeAll(async () => {
    const hold = { handler: () => new Promise<void>((resolve) => held.push(resolve)), readOnly: true };
    const http = { tokens: tokensOf("hog", "ada", "bob") };
    team = await startInProcess({ http, maxTotalSessions: 2, maxTotalQueuedRuns: 8 }, { tools: { hold } });
    hog = await join(team.url, "hog");
    ada = await join(team.url, "ada");
    bob = await join(team.url, "bob", { era: "legacy" });
  });

  test("refuses the busiest caller first, and takes a session from them for a newcomer", async () => {
    const first = hog.execute({ code: "await hold()", session: "first" });
    await holding(1);
    const second = hog.execute({ code: "await hold()", session: "second" });
    await holding(2);
    expect((await hog.execute({ code: "1", session: "third" })).text).toMatch(
      /are taken.*"maxTotalSessions"/,
    );
    const queued = [1, 2].map((value) => hog.execute({ code: `${value}`, session: "first" }));
    await eventually(() => expect(team.gateway.executor.runs).toHaveLength(4));
    expect((await hog.execute({ code: "3", session: "first" })).text).toMatch(
      /your share.*"maxTotalQueuedRuns"/,
    );

    expect((await ada.execute("x = 5")).text).toMatch(/^5\n/);
    expect(await second).toMatchObject({
      isError: true,
      text: expect.stringContaining("more than your share"),
    });
    release();
    expect((await first).isError).toBe(false);
    expect((await Promise.all(queued)).map(({ text }) => text)).toEqual(["1", "2"]);
  });

  test("refuses a newcomer when each caller has one busy session, and counts its refusals", async () => {
    const runs = [hog.execute({ code: "await hold()", session: "first" }), ada.execute("await hold()\nx")];
    await holding(2);
    expect(await bob.execute("1")).toMatchObject({
      isError: true,
      text: expect.stringContaining("Try again"),
    });
    release();
    expect((await Promise.all(runs))[1]?.text).toBe("5");
    const { text } = await send(new URL("/metrics", team.url), bearer("token-of-bob"));
    expect(text).toContain('codemode_refusals_total{setting="maxTotalSessions"} 2\n');
    expect(text).toContain('codemode_refusals_total{setting="maxTotalQueuedRuns"} 1\n');
  });

  test("stops the run of a caller past their memory", async () => {
    limitMemory({ maxCallerMemory: Math.max(await megabytesOf("ada"), await megabytesOf("hog")) + 50 });
    const { text } = await hog.execute({ code: "data = b'x' * 150_000_000\nawait hold()", session: "first" });
    expect(text).toContain('"http.maxCallerMemory" setting');
    expect((await ada.execute("x")).text).toBe("5");
  });

  test("takes memory from whoever holds most", async () => {
    limitMemory({ maxCallerMemory: undefined });
    await hog.execute({ code: "data = b'x' * 150_000_000\nNone", session: "first" });
    limitMemory({ maxTotalMemory: (await megabytesOf("hog")) + 50 });
    await eventually(async () => expect(await megabytesOf("hog")).toBe(0));
    limitMemory({ maxTotalMemory: undefined });
    expect((await ada.execute("x")).text).toBe("5");
    expect((await hog.execute({ code: "1", session: "first" })).text).toMatch(
      /is new.*"http.maxTotalMemory"/,
    );
  });

  test("forgets a caller who has been away for a day and holds nothing", async () => {
    const { callers } = team.gateway.executor;
    for (const caller of callers) caller.lastSeenMs -= 25 * 3_600_000;
    const names = () => team.gateway.executor.callers.map(({ name }) => name);
    await eventually(() => expect(names()).toEqual(["hog", "ada"]));
  });
});
