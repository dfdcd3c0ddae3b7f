import { expect, test } from "vitest";
import { ServerQueue } from "../../src/platform/queue.ts";

const never = new AbortController().signal;

test("callers take turns in a server's line, and each one's calls stay in order", async () => {
  const queue = new ServerQueue(() => 4);
  const order: string[] = [];
  const call = async (name: string) => {
    const release = await queue.enter(false, name[0], never);
    order.push(name);
    release();
  };
  await Promise.all(["a1", "a2", "a3", "a4", "b1", "b2"].map(call));
  expect(order).toEqual(["a1", "a2", "b1", "a3", "b2", "a4"]);
});

test("a call that gives up leaves the line, and the next one goes", async () => {
  const queue = new ServerQueue(() => 1);
  const release = await queue.enter(true, "a", never);
  const leaving = new AbortController();
  const left = queue.enter(false, "a", leaving.signal);
  const next = queue.enter(false, "a", never);
  leaving.abort(new Error("gave up"));
  await expect(left).rejects.toThrow("gave up");
  release();
  expect(await next).toBeTypeOf("function");
});
