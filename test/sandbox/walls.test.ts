import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import type { Walls } from "../../src/core/sandbox.ts";
import { type Confinement, startDeno } from "../../src/sandbox/confine.ts";
import type { Permissions } from "../../src/sandbox/deno.ts";
import { tempFolder } from "../support/folders.ts";
import { startSandbox } from "../support/sandbox.ts";

const NONE: Walls = { deno: false, landlock: false, seccomp: false, rlimits: false };
const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/sandbox/${name}`, import.meta.url));

const outside = tempFolder({
  "secret.json": {},
  "node_modules/a/secret.json": {},
  "worker.js": "postMessage(1);",
});
const granted = tempFolder({ "data.txt": "data" });
const writable = tempFolder();
symlinkSync(join(outside, "secret.json"), join(granted, "link"));

const socketPath = join(outside, "socket");
const server = createServer((_request, response) => response.end()).listen(0, "127.0.0.1");
const unixServer = createServer().listen(socketPath);
const bystander = spawn("cat");
await once(server, "listening");
const { port } = server.address() as AddressInfo;
afterAll(() => {
  server.close();
  unixServer.close();
  bystander.kill();
});

async function runToEnd(name: string, confinement: Partial<Confinement>) {
  const deno = await startDeno({
    program: fixture(name),
    args: [],
    permissions: { read: [] },
    memoryLimit: 128,
    ...confinement,
  });
  deno.setBusy(true);
  const [stdout, exit] = await Promise.all([text(deno.stdout), deno.exited]);
  return { stdout, exit, walls: deno.walls };
}

/** A file under /proc of a process that has the default walls. */
async function shownByKernel(file: string) {
  const program = fixture("wait.js");
  const deno = await startDeno({ program, args: [], permissions: { read: [] }, memoryLimit: 128 });
  const shown = readFileSync(`/proc/${deno.pid}/${file}`, "utf8");
  deno.kill();
  return shown;
}

async function reach(walls: Partial<Walls>, permissions: Partial<Permissions> = {}) {
  const targets = { outside, granted, writable, port, socketPath, bystanderPid: bystander.pid };
  const { stdout, exit, ...rest } = await runToEnd("reach.js", {
    args: [JSON.stringify(targets)],
    permissions: { read: [granted], ...permissions },
    // Room for a second V8, which the worker needs.
    memoryLimit: 2048,
    walls,
  });
  expect(exit).toMatchObject({ code: 0 });
  const reached = JSON.parse(stdout);
  return { ...rest, reached: Object.keys(reached), variables: reached.environment };
}

// The kernel itself is asked what it has. If our launcher were asked, a broken wall would skip its own tests.
const isLinux = process.platform === "linux";
const landlockVersion = isLinux ? Number((await runToEnd("landlock-version.js", { walls: NONE })).stdout) : 0;
const AVAILABLE: Walls = {
  deno: true,
  landlock: landlockVersion > 0,
  seccomp:
    isLinux &&
    ["x64", "arm64"].includes(process.arch) &&
    /^Seccomp:/m.test(readFileSync("/proc/self/status", "utf8")),
  rlimits: isLinux,
};

/** Skips the tests of a wall that this kernel lacks, and says so. */
function describeWall(wall: string, isAvailable: boolean, tests: () => void) {
  const note = `Not tested, since this kernel lacks it: ${wall}`;
  if (!isAvailable) process.stderr.write(`${note}\n`);
  describe(wall, () => {
    beforeEach(({ skip }) => skip(!isAvailable, note));
    tests();
  });
}

const FILES = ["read", "readByNode", "readByImport", "readInNodeModules", "readByWorker", "list"];
const WRITES = ["write", "writeGranted", "writeWritable"];
const SOCKETS = ["connect", "fetch", "listen", "unixSocket"];
const OTHERS = ["chmod", "signal", "subprocess", "ffi", "environment"];

const among = (reached: string[], names: string[]) => names.filter((name) => reached.includes(name));

test("with no wall every attempt works, but Deno's own storage and the gateway's variables", async () => {
  process.env.CODEMODE_TEST_SECRET = "secret";
  const { reached, variables, walls } = await reach(NONE);
  expect(walls).toEqual(NONE);
  expect(reached.toSorted()).toEqual(
    [...FILES, ...WRITES, ...SOCKETS, ...OTHERS, "readGranted", "readByLink"].toSorted(),
  );
  expect(variables).not.toContain("CODEMODE_TEST_SECRET");
  expect(variables).not.toContain("PATH");
});

test("Deno's permissions alone stop all but a link in a granted folder", async () => {
  const { reached, walls } = await reach({ ...NONE, deno: true });
  expect(walls).toEqual({ ...NONE, deno: true });
  expect(reached).toEqual(["readGranted", "readByLink"]);
});

test("permissions open a folder and a host, and no more", async () => {
  const { reached } = await reach({}, { write: [writable], net: [`localhost:${port}`] });
  expect(reached.filter((name) => name !== "readByLink")).toEqual(["readGranted", "writeWritable", "fetch"]);
});

test("a path with a comma is refused, not granted as two", async () => {
  await expect(reach({}, { read: [`${outside},${granted}`] })).rejects.toThrow("no comma");
});

test("a script's sandbox has every wall that this kernel has", async () => {
  expect((await startSandbox()).sandbox.walls).toEqual(AVAILABLE);
});

test("the WebAssembly cap alone refuses memory past the limit", async () => {
  const grow = async (memoryLimit: number) =>
    (await runToEnd("grow.js", { walls: NONE, memoryLimit })).stdout;
  expect([await grow(128), await grow(127)]).toEqual(["grown\n", "refused\n"]);
});

describeWall("Landlock", AVAILABLE.landlock, () => {
  test("with the other walls, only the granted folder is in reach", async () => {
    expect((await reach({})).reached).toEqual(["readGranted"]);
  });

  test("alone, it stops reads, writes and links", async () => {
    const { reached, walls } = await reach({ ...NONE, landlock: true });
    expect(walls).toEqual({ ...NONE, landlock: true });
    expect(among(reached, [...FILES, ...WRITES, "readByLink", "readGranted"])).toEqual(["readGranted"]);
  });

  test("alone, it keeps writes to the granted folder", async () => {
    const { reached } = await reach({ ...NONE, landlock: true }, { write: [writable] });
    expect(among(reached, WRITES)).toEqual(["writeWritable"]);
  });
});

describeWall("Landlock's rules for TCP and signals", landlockVersion >= 6, () => {
  test("alone, they stop connections, listening and signals", async () => {
    const { reached } = await reach({ ...NONE, landlock: true });
    expect(among(reached, ["connect", "fetch", "listen", "signal"])).toEqual([]);
  });
});

describeWall("seccomp", AVAILABLE.seccomp, () => {
  test("the kernel shows the filter on a process that is started with the defaults", async () => {
    expect(await shownByKernel("status")).toMatch(/NoNewPrivs:\s+1[^]*Seccomp:\s+2/);
  });

  test("alone, it stops sockets, processes, signals and changes to files' modes", async () => {
    const { reached, walls } = await reach({ ...NONE, seccomp: true });
    expect(walls).toEqual({ ...NONE, seccomp: true });
    expect(among(reached, [...SOCKETS, "subprocess", "signal", "chmod", "read"])).toEqual(["read"]);
  });

  test("a network permission opens neither Unix sockets nor listening", async () => {
    const { reached } = await reach({ ...NONE, seccomp: true }, { net: true });
    expect(among(reached, SOCKETS)).toEqual(["connect", "fetch"]);
  });

  test("native code cannot take back its limits or outlive the gateway", async () => {
    const calls = async (walls: Walls) => JSON.parse((await runToEnd("undo.js", { walls })).stdout);
    expect(await calls(NONE)).toEqual({ setLimit: 0, clearDeathSignal: 0 });
    expect(await calls({ ...NONE, seccomp: true })).toEqual({ setLimit: -1, clearDeathSignal: -1 });
  });
});

describeWall("rlimits", AVAILABLE.rlimits, () => {
  test("the kernel shows them on a process that is started with the defaults", async () => {
    expect(await shownByKernel("limits")).toMatch(
      /Max file size\s+0\s+0[^]*Max core file size\s+0\s+0[^]*Max open files\s+256\s+256/,
    );
  });

  test("the rlimit refuses memory that is not yet resident", async () => {
    expect((await runToEnd("reserve.js", { walls: NONE })).stdout).toBe("reserved\n");
    expect((await runToEnd("reserve.js", { walls: { ...NONE, rlimits: true } })).stdout).toBe("refused\n");
  });
});

test("with no rlimit, the watch on resident memory kills a process that outgrows it", async () => {
  const { exit } = await runToEnd("fill.js", { walls: NONE, memoryLimit: 16 });
  expect(exit).toMatchObject({ isOverMemory: true, signal: "SIGKILL" });
});
