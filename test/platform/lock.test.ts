import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { withLock } from "../../src/platform/lock.ts";
import { distFile } from "../../src/platform/paths.ts";
import { tempFolder } from "../support/folders.ts";

const ROUNDS = 20;

/** Starts a process that runs `body` under the lock of each round that it is sent, and then answers. */
function contender(folder: string, body: string) {
  const program = `
    import { appendFileSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    import { withLock } from ${JSON.stringify(pathToFileURL(distFile("platform/lock.js")).href)};
    process.on("message", (round) =>
      withLock("lock" + round, undefined, async () => { ${body} }).then(() => process.send("done")));`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", program], {
    cwd: folder,
    stdio: ["ignore", "inherit", "inherit", "ipc"],
  });
  onTestFinished(() => void child.kill());
  return { child, take: (round: number) => (child.send(round), once(child, "message")) };
}

test("after its holder is killed, eight processes take a lock one at a time", async () => {
  const folder = tempFolder();
  const holder = contender(folder, `process.send("holding"); await sleep(100_000);`);
  for (let round = 0; round < ROUNDS; round++) await holder.take(round);
  holder.child.kill("SIGKILL");
  await once(holder.child, "exit");

  const work = `appendFileSync("log", "("); await sleep(2); appendFileSync("log", ")");`;
  const others = Array.from({ length: 8 }, () => contender(folder, work));
  for (let round = 0; round < ROUNDS; round++) await Promise.all(others.map(({ take }) => take(round)));
  expect(readFileSync(join(folder, "log"), "utf8")).toBe("()".repeat(8 * ROUNDS));
  expect(readdirSync(folder)).toEqual(["log"]);
});

test("a wait can be cancelled by a timer, and a failure releases the lock", async () => {
  const path = join(tempFolder(), "lock");
  const nested = () => withLock(path, AbortSignal.timeout(20), async () => "entered twice");
  await expect(withLock(path, undefined, nested)).rejects.toThrow("aborted");
  expect(await withLock(path, undefined, async () => "free")).toBe("free");
});

test("a holder that hangs loses the lock after two minutes", async () => {
  const path = join(tempFolder(), "lock");
  const mark = `${path}.${process.ppid}.0.0`;
  writeFileSync(mark, "");
  await expect(withLock(path, AbortSignal.timeout(20), async () => {})).rejects.toThrow("aborted");
  const then = new Date(Date.now() - 121_000);
  utimesSync(mark, then, then);
  expect(await withLock(path, undefined, async () => "free")).toBe("free");
});
