import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { afterEach, expect, test, vi } from "vitest";
import { bundledDeno } from "../../src/sandbox/deno.ts";
import { ensureSnapshot, shippedSnapshot, snapshotFile } from "../../src/sandbox/snapshot.ts";
import { tempFolder } from "../support/folders.ts";
import { startSandbox, testPool } from "../support/sandbox.ts";

afterEach(() => void vi.unstubAllEnvs());

/** A Deno that notes how it is called. `first` is shell code that runs before it. */
function wrappedDeno(first = "") {
  const folder = tempFolder({ calls: "" });
  const denoPath = join(folder, "deno");
  writeFileSync(
    denoPath,
    `#!/bin/sh\necho "$*" >> '${folder}/calls'\n${first}\nexec '${bundledDeno()}' "$@"\n`,
  );
  chmodSync(denoPath, 0o755);
  return { denoPath, calls: () => readFileSync(join(folder, "calls"), "utf8").split("\n") };
}

test("a damaged snapshot is built again, once for two gateways, past a dead one's lock, and old ones go", async () => {
  const sound = snapshotFile(undefined);
  await ensureSnapshot(sound, { memoryLimit: 512 }, AbortSignal.timeout(120_000));
  const damaged = readFileSync(sound);
  damaged[damaged.length - 5000]! ^= 1;

  vi.stubEnv("XDG_CACHE_HOME", tempFolder());
  const { denoPath, calls } = wrappedDeno();
  const file = snapshotFile(denoPath);
  expect(basename(file)).not.toBe(basename(sound));
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, damaged);
  writeFileSync(`${file}.lock.${spawnSync("true").pid}.0.0`, "");
  for (const [age, name] of ["a.snapshot", "b.snapshot", "c.snapshot", "d.snapshot.tmp"].entries()) {
    writeFileSync(join(dirname(file), name), "");
    utimesSync(join(dirname(file), name), 1000 - age, 1000 - age);
  }

  const log = vi.fn();
  const sandboxes = await Promise.all([1, 2].map(() => startSandbox({}, {}, testPool({ denoPath, log }))));
  for (const { run } of sandboxes) expect((await run("6 * 7")).value?.data).toBe(42);
  expect(calls().filter((call) => call.includes("snapshot.js"))).toHaveLength(1);
  expect(readdirSync(dirname(file)).toSorted()).toEqual(
    ["a.snapshot", "b.snapshot", basename(file)].toSorted(),
  );
  expect(log).not.toHaveBeenCalledWith("warning", expect.anything());
});

test("with no usable cache and no launcher, a sandbox still starts, and says what it lacks", async () => {
  vi.stubEnv("XDG_CACHE_HOME", join(tempFolder({ file: "" }), "file"));
  const { denoPath } = wrappedDeno('case "$*" in *launcher.js*) exit 1;; esac');
  const log = vi.fn();
  const { run, sandbox } = await startSandbox({}, {}, testPool({ denoPath, log }));
  expect((await run("await asyncio.sleep(0, 42)")).value?.data).toBe(42);
  expect(sandbox.walls).toEqual({ deno: true, landlock: false, seccomp: false, rlimits: false });
  expect(log).toHaveBeenCalledWith("warning", expect.stringContaining("without a snapshot"));
});

test("local time is the gateway's, whichever machine made the snapshot", async () => {
  vi.stubEnv("TZ", "America/New_York");
  const { run } = await startSandbox({}, {}, testPool());
  const code = `import time, datetime
noon = datetime.datetime(2026, 7, 1, 12).astimezone()
[noon.isoformat(), noon.tzname(), time.timezone, time.altzone, time.tzname]`;
  expect((await run(code)).value?.data).toEqual([
    "2026-07-01T12:00:00-04:00",
    "EDT",
    5 * 3600,
    4 * 3600,
    ["EST", "EDT"],
  ]);
});

test("a first start unpacks the package's own snapshot, and builds none", async () => {
  vi.stubEnv("XDG_CACHE_HOME", tempFolder());
  const { run } = await startSandbox({}, {}, testPool());
  expect((await run("6 * 7")).value?.data).toBe(42);
  // No two builds are equal, since each has its own hash seed.
  expect(readFileSync(snapshotFile(undefined)).equals(gunzipSync(readFileSync(shippedSnapshot())))).toBe(
    true,
  );
});
