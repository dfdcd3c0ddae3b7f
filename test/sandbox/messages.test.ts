import { expect, test, vi } from "vitest";
import { CodemodeError } from "../../src/core/errors.ts";
import { MB, PIPE_LIMITS } from "../../src/core/limits.ts";
import { fakeGuest, frameOf } from "./fake-guest.ts";

const never = () => new Promise<void>(() => {});
const message = (method: string, params: unknown) => ({ method, params });

test.each([
  ["plain text", Buffer.from("Hello from the sandbox\n"), "no message"],
  ["a header that is not JSON", frameOf(4, "{oops"), "not JSON"],
  ["a header that is no object", frameOf(4, "null"), "malformed"],
  ["a method that is a path", frameOf(4, message("../x.y", {})), "malformed"],
  ["a method of every object", frameOf(4, message("constructor", {})), "malformed"],
  ["params that are a list", frameOf(4, message("run.calls", [])), "malformed"],
  ["a notification with wrong params", frameOf(0, message("run.output", { stream: 1 })), "malformed"],
  ["a wrong end", frameOf(4, message("sandbox.next", { end: { notes: 1 } })), "malformed end"],
  ["deep nesting", frameOf(4, "[".repeat(100_000)), "nested too deeply"],
  ["one id twice", Buffer.concat([4, 4].map((id) => frameOf(id, message("run.calls", {})))), "one id"],
])("%s ends the sandbox", async (_name, bytes, cause) => {
  const output = vi.fn();
  const guest = await fakeGuest({ "run.output": output, "run.calls": never });
  guest.write(bytes);
  guest.send(0, "run.output", { stream: "stdout" });
  await expect(guest.ended).rejects.toMatchObject({
    code: "sandbox",
    message: expect.stringContaining(cause),
  });
  expect(guest.state.isKilled).toBe(true);
  expect(output).not.toHaveBeenCalled();
});

test("a request with wrong params, or with no handler, is refused and the run goes on", async () => {
  const result = vi.fn();
  const guest = await fakeGuest({ "run.result": result });
  guest.send(4, "run.result", { id: "seven" });
  guest.send(5, "run.nothing");
  expect(await guest.replies()).toMatchObject({
    4: { error: { code: "validation" } },
    5: { error: { code: "usage" } },
  });
  expect(result).not.toHaveBeenCalled();
  expect(guest.sandbox.death).toBeUndefined();
});

test("a handler's error crosses with its code and details, and never with a stack", async () => {
  const guest = await fakeGuest({
    "run.calls": () => Promise.reject(new CodemodeError("os", "No such file.", { errno: "ENOENT" })),
    "run.printed": () => Promise.reject(new Error("broken")),
  });
  guest.send(4, "run.calls");
  guest.send(5, "run.printed");
  await new Promise(setImmediate);
  const replies = await guest.replies();
  expect(replies[4].error).toEqual({ code: "os", message: "No such file.", details: { errno: "ENOENT" } });
  expect(replies[5].error.message).toBe("The gateway could not serve the script: broken");
});

test.each([
  ["small", 0],
  ["large", 8 * MB],
])("a flood of %s unanswered requests ends the sandbox, also if each is cancelled", async (_name, size) => {
  let taken = 0;
  const guest = await fakeGuest({ "run.calls": () => (taken++, never()) });
  const body = new Uint8Array(size);
  const most = PIPE_LIMITS.heldBytes / Math.max(size, 1024);
  for (let id = 4; id < 2 * most && !guest.sandbox.death; id++) {
    guest.send(id, "run.calls", {}, body);
    if (size > 0) guest.send(0, "sandbox.cancel", { id });
  }
  expect(guest.sandbox.death?.message).toContain("flooded");
  expect(taken).toBeLessThanOrEqual(most + 1);
});

test("replies that are never read end the sandbox, and those that are read do not", async () => {
  const body = new Uint8Array(PIPE_LIMITS.heldBytes / 16);
  const service = { "run.printed": () => ({ body }) };
  const [deaf, listening] = [await fakeGuest(service), await fakeGuest(service)];
  listening.stdin.resume();
  for (let id = 4; id < 40; id++) {
    for (const guest of [deaf, listening]) guest.send(id, "run.printed");
    await new Promise(setImmediate);
  }
  expect(deaf.sandbox.death?.message).toContain("flooded");
  expect(listening.sandbox.death).toBeUndefined();
});

test("the end of a run aborts its open requests, and later ones get nothing", async () => {
  const signals: AbortSignal[] = [];
  const guest = await fakeGuest({ "run.calls": ({ signal }) => (signals.push(signal), never()) });
  guest.send(4, "run.calls");
  guest.send(5, "sandbox.next", { end: { notes: ["done"] } });
  guest.send(6, "run.calls");
  expect(await guest.ended).toEqual({ notes: ["done"] });
  expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
  expect((await guest.replies())[6]).toMatchObject({ error: { code: "usage" } });

  for (let sent = 0; sent < 200; sent++) guest.send(0, "sandbox.poll");
  expect(guest.sandbox.death?.message).toContain("outside a run");
});
