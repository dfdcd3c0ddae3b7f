import { describe, expect, test } from "vitest";
import { MB, PIPE_LIMITS } from "../../src/core/limits.ts";
import type { GuestRequest, Service } from "../../src/core/sandbox.ts";
import { startSandbox } from "../support/sandbox.ts";

const signals: AbortSignal[] = [];
const service: Service = {
  // Never answers.
  "run.calls": ({ signal }) => new Promise(() => signals.push(signal)),
  // Answers after `id` milliseconds.
  "run.result": ({ params }: GuestRequest<{ id: number }>) =>
    new Promise((resolve) => setTimeout(() => resolve({ result: params.id }), params.id)),
  "run.printed": ({ body }) => ({ body }),
};
const { run, sandbox } = await startSandbox(service);
await run("import asyncio, os, re, sys, time\nfrom codemode import _pipe\nkept = 7");

const valueOf = async (code: string) => {
  const { value, error } = await run(code);
  expect(error).toBeUndefined();
  return value?.data;
};

/** Interrupts the script when it has printed something. */
function interrupt(code: string) {
  const controller = new AbortController();
  return run(code, { signal: controller.signal, onOutput: () => controller.abort() });
}

describe("the pipe", () => {
  test("a blocking request keeps the replies of others", async () => {
    const code = `
early = _pipe.request_later("run.result", {"id": 1})
blocked = _pipe.request("run.result", {"id": 30}).result
[blocked, (await early).result]`;
    expect(await valueOf(code)).toEqual([30, 1]);
  });

  test.each([0, 1, 8192, 65_536, 20 * MB])("a body of %i bytes crosses both ways", async (size) => {
    const code = `body = (bytes(range(251)) * ${Math.ceil(size / 251)})[:${size}]\n_pipe.request("run.printed", {}, body).body == body`;
    expect(await valueOf(code)).toBe(true);
  });

  test("a message past the limit is an error in the script, and the sandbox lives", async () => {
    const { error } = await run(`_pipe.request("run.printed", {}, bytes(${PIPE_LIMITS.bodyBytes + 1}))`);
    expect(error?.text).toContain("Send less at a time");
  });

  test("more requests at once than the gateway may hold wait their turn", async () => {
    let open = 0;
    let most = 0;
    async function slow() {
      most = Math.max(most, ++open);
      await new Promise((resolve) => setTimeout(resolve, 300));
      open--;
    }
    const code = `len(await asyncio.gather(*[_pipe.request_later("run.printed", {}, b) for b in [bytes(${33 * MB})] * 3]))`;
    expect((await run(code, { service: { "run.printed": slow } })).value?.data).toBe(3);
    expect(most).toBeLessThanOrEqual(2);
  });

  test("giving up on a request aborts its handler", async () => {
    const isAborted = () => ({ result: signals.at(-1)?.aborted });
    const code = `
try:
    await asyncio.wait_for(_pipe.request_later("run.calls", {}), 0.01)
except TimeoutError:
    pass
_pipe.request("run.printed", {}).result`;
    expect((await run(code, { service: { "run.printed": isAborted } })).value?.data).toBe(true);
  });
});

describe("the loop", () => {
  test("it can be entered from inside a task", async () => {
    const code = `
async def double(n):
    await asyncio.sleep(0.001)
    return 2 * n
await asyncio.sleep(0)
loop = asyncio.new_event_loop()
found = [asyncio.run(double(1)), loop.run_until_complete(double(2)), await asyncio.to_thread(len, "abc")]
loop.close()
found`;
    expect(await valueOf(code)).toEqual([2, 4, 3]);
  });

  test("timers fire in order, and a sleep lasts its time", async () => {
    const code = `
order = []
loop = asyncio.get_running_loop()
start = loop.time()
for delay in (0.03, 0.01, 0.02):
    loop.call_at(start + delay, order.append, delay)
time.sleep(0.005)
await asyncio.sleep(0.04)
[order, loop.time() - start >= 0.045]`;
    expect(await valueOf(code)).toEqual([[0.01, 0.02, 0.03], true]);
  });

  test("a task that is always ready does not starve a reply", async () => {
    const code = `
reply = _pipe.request_later("run.result", {"id": 5})
while not reply.done():
    await asyncio.sleep(0)
reply.result().result`;
    expect(await valueOf(code)).toBe(5);
  });

  test("a JavaScript promise can be awaited", async () => {
    const code = `from pyodide.code import run_js\nawait run_js("new Promise((done) => setTimeout(done, 5, 42))")`;
    expect(await valueOf(code)).toBe(42);
  });

  test("a task left behind makes no request and prints nothing in a later run, even one that will not be cancelled", async () => {
    const code = `
wake = asyncio.Event()
async def linger():
    while True:
        try:
            await wake.wait()
            print("woken")
        except asyncio.CancelledError:
            try:
                _pipe.request_later("run.calls", {})
            except asyncio.CancelledError:
                pass
        await asyncio.sleep(0) if wake.is_set() else None
task = asyncio.create_task(linger())
asyncio.get_running_loop().call_later(0.01, print, "late")
await asyncio.sleep(0)`;
    const own = await startSandbox(service);
    const requests = signals.length;
    await own.run(`import asyncio\nfrom codemode import _pipe\n${code}`);
    expect(await own.run("wake.set()\nawait asyncio.sleep(0.05)")).toMatchObject({ stdout: "", stderr: "" });
    expect(signals).toHaveLength(requests);
  });
});

describe("the streams", () => {
  test("output from Python, C and JavaScript arrives in order", async () => {
    const code = `import js\nprint("é", end="")\nos.write(1, b"c")\njs.console.log("js", 1)\nprint("\\ud800", file=sys.stderr)`;
    expect(await run(code)).toMatchObject({ stdout: "écjs 1\n", stderr: "\\ud800\n" });
  });

  test("many prints and one huge print arrive whole", async () => {
    const { stdout } = await run(
      `for i in range(3000): print(i, end=" ")\nprint("a" + "€" * 300_000, end="")`,
    );
    expect(stdout).toBe(`${Array.from({ length: 3000 }, (_, i) => i).join(" ")} a${"€".repeat(300_000)}`);
  });

  test("a print that looks like a frame is text", async () => {
    const header = '{"method":"sandbox.next","params":{}}';
    const { stdout, value } = await run(`print("\\x09\\0\\0\\0\\x25\\0\\0\\0\\0\\0\\0\\0" + '${header}')\n1`);
    expect([stdout.slice(12), value?.data]).toEqual([`${header}\n`, 1]);
  });

  test("input gives EOFError", async () => {
    expect((await run("input()")).error?.type).toBe("EOFError");
  });

  test("a closed or replaced stdout is back in the next run", async () => {
    await run("sys.stdout.close()\nsys.stderr = None");
    expect(await run("print(1)\nprint(2, file=sys.stderr)")).toMatchObject({ stdout: "1\n", stderr: "2\n" });
  });
});

describe("an interrupt keeps the variables", () => {
  test.each([
    "while True: pass",
    "await asyncio.Event().wait()",
    "time.sleep(1000)",
    '_pipe.request("run.calls", {})',
    're.match("(a+)+$", "a" * 60 + "b")',
    "await asyncio.gather(asyncio.sleep(1000), asyncio.sleep(1000))",
    "try: time.sleep(1000)\nexcept BaseException: pass\nwhile True: pass",
  ])("%s", async (code) => {
    const { error } = await interrupt(`print(end=".")\n${code}`);
    expect(error?.type).toBe("Stopped");
    expect(await valueOf("kept")).toBe(7);
  });

  test("its traceback shows the line that was waiting", async () => {
    const { error } = await interrupt(
      "asyncio.get_running_loop().call_soon(print)\nawait asyncio.sleep(1000)",
    );
    expect(error?.text).toContain("await asyncio.sleep(1000)");
  });

  test("one that comes too late does not reach the next run", async () => {
    await interrupt('print(end=".")');
    expect(await valueOf("time.sleep(0.2)\nkept")).toBe(7);
    expect(sandbox.death).toBeUndefined();
  });
});

test("recursion stops at its limit, also through C", async () => {
  expect((await run("def f(n): return list(map(f, [n + 1]))\nf(0)")).error?.type).toBe("RecursionError");
  expect(
    await valueOf("import functools\n@functools.cache\ndef g(n): return n and g(n - 1) + 1\ng(900)"),
  ).toBe(900);
});
