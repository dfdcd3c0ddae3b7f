import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, test, vi } from "vitest";
import { withLock } from "../../src/platform/lock.ts";
import { denoBinary } from "../../src/sandbox/deno.ts";
import { residentBytes } from "../../src/sandbox/resident-memory.ts";
import { ensureSnapshot, snapshotFile } from "../../src/sandbox/snapshot.ts";
import { tempFolder } from "../support/folders.ts";
import { startSandbox, testPool, testSetup } from "../support/sandbox.ts";

const NO_KERNEL_WALLS = { landlock: false, seccomp: false, rlimits: false };

/** By its memory, since a zombie that nobody has reaped still has an id. */
const hasEnded = (pid: number) =>
  vi.waitFor(async () => expect(await residentBytes(pid)).toBe(0), { timeout: 30_000 });

async function startGateway(mode: string, walls = {}) {
  const program = fileURLToPath(new URL("../fixtures/sandbox/gateway.mjs", import.meta.url));
  const gateway = spawn(process.execPath, [program, JSON.stringify({ mode, walls, setup: testSetup })]);
  const exited = once(gateway, "exit");
  const [line] = await Promise.race([once(gateway.stdout, "data"), exited]);
  return { gateway, exited, pid: Number(String(line)) };
}

test("sandboxes share nothing, and closing the pool ends them", async () => {
  const pool = testPool({ spares: 1, walls: NO_KERNEL_WALLS });
  const [first, second] = await Promise.all([startSandbox({}, {}, pool), startSandbox({}, {}, pool)]);
  const draw =
    "import os, random\n[random.random(), os.path.exists('/tmp/mark'), open('/tmp/mark', 'w').close()]";
  const [one, other] = [(await first.run(draw)).value?.data, (await second.run(draw)).value?.data] as any[];
  expect(one[0]).not.toBe(other[0]);
  expect(other[1]).toBe(false);

  // What the sandbox read to start is out of a script's reach, with only Deno's wall up.
  const read = await first.run(`import js\njs.Deno.readFileSync(${JSON.stringify(snapshotFile(undefined))})`);
  expect(read.error?.message).toContain("NotCapable");

  await pool.close();
  expect(await residentBytes(first.sandbox.pid)).toBe(0);
  await expect(pool.take(testSetup)).rejects.toThrow("closing");
});

test("a pool can be closed while its spare is starting", async () => {
  const pool = testPool({ spares: 1 });
  const taking = expect(pool.take(testSetup)).rejects.toMatchObject({ code: "sandbox" });
  await pool.close();
  await taking;
});

test("an idle pool lets its program end, and ends with it", async () => {
  const { exited, pid } = await startGateway("idle");
  expect(await exited).toEqual([0, null]);
  await hasEnded(pid);
});

test("a program keeps running until its pool has closed", async () => {
  expect(await (await startGateway("close")).exited).toEqual([0, null]);
});

test("a program keeps running while another process builds the snapshot", async () => {
  const built = snapshotFile(undefined);
  await ensureSnapshot(built, { memoryLimit: 512 }, AbortSignal.timeout(120_000));
  vi.stubEnv("XDG_CACHE_HOME", tempFolder());
  const file = snapshotFile(undefined);
  mkdirSync(dirname(file), { recursive: true });
  let starting!: ReturnType<typeof startGateway>;
  await withLock(`${file}.lock`, AbortSignal.timeout(120_000), async () => {
    starting = startGateway("idle");
    vi.unstubAllEnvs();
    // Long enough for a program with nothing to keep it running to end.
    await setTimeout(1500);
    copyFileSync(built, file);
  });
  expect(await (await starting).exited).toEqual([0, null]);
});

test.each([
  ["the kernel", {}],
  ["the watchdog", NO_KERNEL_WALLS],
])("%s ends a sandbox that is busy in C when its gateway is killed", async (_name, walls) => {
  const { gateway, pid } = await startGateway("busy", walls);
  gateway.kill("SIGKILL");
  await hasEnded(pid);
});

test("a denoPath that is missing, or is no Deno, names the setting", async () => {
  for (const denoPath of [join(tempFolder(), "deno"), process.execPath]) {
    await expect(testPool({ denoPath }).take(testSetup)).rejects.toThrow('"denoPath"');
  }
});

test("a denoPath that is a bare name is found on the gateway's PATH", () => {
  const folder = tempFolder({ "my-deno": "" });
  vi.stubEnv("PATH", folder);
  expect(denoBinary("my-deno")).toBe(join(folder, "my-deno"));
  vi.unstubAllEnvs();
});

test("a memoryLimit too small for Python names the setting", async () => {
  await expect(testPool({ memoryLimit: 8 }).take(testSetup)).rejects.toThrow('"memoryLimit"');
});
