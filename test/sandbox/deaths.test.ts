import { expect, test } from "vitest";
import { residentBytes } from "../../src/sandbox/resident-memory.ts";
import { MB } from "../../src/core/limits.ts";
import { startSandbox, testPool } from "../support/sandbox.ts";

const pool = testPool({ memoryLimit: 96 });
const start = () => startSandbox({}, {}, pool);
const bystander = await start();

test.each([
  ["os._exit", "import os\nos._exit(3)", "The sandbox exited with status 3."],
  [
    "recursion past the stack",
    "import sys\nsys.setrecursionlimit(10**6)\ndef f(n): return list(map(f, [n + 1]))\nf(0)",
    "The sandbox crashed: recursion or nested data went too deep for its stack.",
  ],
  [
    "garbage on the pipe",
    'from pyodide.code import run_js\nrun_js("Deno.stdout.writeSync(new Uint8Array(64).fill(255))")',
    "The sandbox sent an oversize message, or bytes that are no message, so it was ended.",
  ],
])("%s ends that sandbox alone, with a short message", async (_name, code, message) => {
  const { run, sandbox } = await start();
  let printed = "";
  const ending = run(`print("before")\n${code}`, { onOutput: (text) => (printed += text) });
  await expect(ending).rejects.toMatchObject({ code: "sandbox", message });
  expect(printed).toBe("before\n");
  await expect(run("1")).rejects.toBe(sandbox.death);
  expect((await bystander.run("1 + 1")).value?.data).toBe(2);
});

async function interrupt(code: string) {
  const { run } = await start();
  const controller = new AbortController();
  return run(code, { signal: controller.signal, onOutput: () => controller.abort() });
}

test("a loop in C is killed after the interrupt, and its output has arrived", async () => {
  // One call writes and then spins, so that no interrupt can come between.
  const code = 'import itertools, os\nsum(itertools.chain(map(os.write, [1], [b"."]), range(10**11)))';
  await expect(interrupt(code)).rejects.toThrow("ignored an interrupt");
});

test("a loop that catches everything ends", async () => {
  const code = "while True:\n  try:\n    print()\n    while True: pass\n  except BaseException: pass";
  const end = await interrupt(code).then(({ error }) => error?.type, String);
  expect(end).toMatch(/ignored an interrupt|^Stopped$/);
});

test("Python's memory ends in a MemoryError, and files in memory count towards the same limit", async () => {
  const { run } = await start();
  const { error } = await run("held = []\nwhile True: held.append(bytearray(10**7))");
  expect(error?.type).toBe("MemoryError");
  expect((await run("count = len(held)\ndel held\ncount")).value?.data).toBeLessThan(10);

  const fill = 'for i in range(100):\n  with open(f"/tmp/{i}", "wb") as file: file.write(b"x" * 10**7)';
  await expect(run(fill)).rejects.toMatchObject({ code: "limit", details: { setting: "memoryLimit" } });
});

test("an idle session stays under 220 MB, as both ways of asking agree", async () => {
  const { pid } = bystander.sandbox;
  for (const bytes of [await residentBytes(pid), await residentBytes(pid, "darwin")]) {
    expect(bytes).toBeGreaterThan(30 * MB);
    expect(bytes).toBeLessThan(220 * MB);
  }
});
