import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import type { StdioTransport } from "../../../src/core/config.ts";
import { DEFAULT_SETTINGS } from "../../../src/core/settings.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer, serverConfig } from "../../support/servers.ts";
import { call, eventually, failure, inProcessUpstream, json, open, upstreamOptions } from "./harness.ts";

const silent = mockServer("--start-delay", "600000");

describe("a command that cannot start", () => {
  const folder = tempFolder({ plain: "text" });
  writeFileSync(join(folder, "script"), "#!/no/such/interpreter\n", { mode: 0o755 });

  test.each<[Partial<StdioTransport>, string]>([
    [
      { command: "no-such", env: { PATH: "/a:/b" } },
      '"no-such" was not found on the PATH (/a:/b). Install it',
    ],
    [{ command: "/no/such" }, '"/no/such" was not found. Correct the path'],
    [{ command: join(folder, "plain") }, "is not executable"],
    [{ command: "./script", cwd: folder }, "the interpreter that the first line"],
    [{ cwd: "/no/such" }, 'its "cwd", /no/such, does not exist'],
    [{ args: ["a\0b"] }, "could not be run"],
    [{ args: ["/no/such.js"] }, "exited with code 1.\nIts last output:\n"],
  ])("%j", async (fields, reason) => {
    const onChange = vi.fn();
    const transport = { type: "stdio" as const, env: {}, ...mockServer(), ...fields };
    const upstream = open({ name: "broken", transport }, { onChange });
    const error = await failure(upstream.load());
    expect(error).toMatchObject({ code: "upstream", details: { mayHaveRun: false } });
    expect(error.message).toContain(reason);
    expect(upstream.status()).toEqual({ state: "failed", reason: error.message });
    expect(onChange).toHaveBeenCalledOnce();
  });
});

test("a server that never answers costs only itself, and the limit is named", async () => {
  const mute = open(serverConfig("mute", silent), { settings: { ...DEFAULT_SETTINGS, startTimeout: 0.05 } });
  const slow = open(serverConfig("slow", silent));
  const waiting = failure(slow.load());
  expect((await failure(mute.load())).message).toContain(
    'did not answer within 0.05 s (the "startTimeout" setting)',
  );
  expect(await json(open(serverConfig("fast", mockServer())), "add", { a: 1, b: 1 })).toEqual({ sum: 2 });
  expect(slow.status()).toEqual({ state: "starting" });
  await slow.close();
  expect((await waiting).message).toContain("was closed");
});

test("a call that is cancelled while its server starts has not run", async () => {
  const config = serverConfig("mock", mockServer());
  await open(config).load();
  const signal = AbortSignal.abort();
  const error = await failure(call(open(config), "set", { v: 1 }, { signal }));
  expect(error).toMatchObject({ code: "cancelled", details: { mayHaveRun: false } });
});

/** A server object that counts the attempts to connect to it, and refuses them. */
function refusing() {
  const connect = vi.fn(() => Promise.reject(new Error("not now")));
  return { connect, upstream: inProcessUpstream("refusing", { connect }, upstreamOptions()) };
}

test("failed starts are tried less and less often, but never given up", async () => {
  const { connect, upstream } = refusing();
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  for (let attempt = 1; attempt <= 50; attempt++, now += 30_000) {
    await failure(upstream.load());
    if (attempt > 5) expect((await failure(upstream.load())).message).toMatch(/not now.*\nIt is tried again/);
    expect(connect).toHaveBeenCalledTimes(attempt);
  }
  clock.mockRestore();
});

test("background starts go a few at a time, and one that is needed goes first", async () => {
  const started: number[] = [];
  const last = availableParallelism() + 100;
  const upstreams = Array.from({ length: last + 1 }, (_, index) => {
    const connect = async () => void started.push(index);
    return inProcessUpstream(`silent-${index}`, { connect }, upstreamOptions());
  });
  const loads = upstreams.map((upstream) => failure(upstream.load({ background: true })));
  expect(started).toEqual([]);
  expect(upstreams[last]!.status()).toEqual({ state: "starting" });

  loads.push(failure(upstreams[last]!.load()));
  await eventually(() => started).toContain(0);
  expect(started[0]).toBe(last);
  expect(started).not.toContain(last - 1);

  await Promise.all(upstreams.map((upstream) => upstream.close()));
  await Promise.all(loads);
  expect(started).not.toContain(last - 1);
});
