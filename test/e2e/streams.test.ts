import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { cliPath, codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";

/** Runs a script with a pipe for its input, which stays open. */
async function withOpenPipe(code: string, ...flags: string[]) {
  const child = spawn(process.execPath, [cliPath, "run", ...flags, "-c", code], { cwd: tempFolder() });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  return { code: child.exitCode, stdout, stderr };
}

/** `line` is for the shell, where `"$@"` stands for the command. */
function inShell(line: string, code: string) {
  const command = [process.execPath, cliPath, "run", "-c", code];
  return spawnSync("sh", ["-c", line, "sh", ...command], { cwd: tempFolder(), encoding: "utf8" });
}

test("a script reads the lines that are piped in", async () => {
  const code = "first = input()\n[first, *sys.stdin]";
  const { stdout } = await codemode(["run", "-c", code], { input: "één\ntwo\n" });
  expect(JSON.parse(stdout)).toEqual(["één", "two\n"]);
});

test("bytes pass through unchanged, and the value is kept out of them", () => {
  const input = Buffer.from(Array.from({ length: 300_000 }, (_, index) => index % 251));
  const args = [cliPath, "run", "-c", "count = sys.stdout.buffer.write(sys.stdin.buffer.read())"];
  const { stdout, stderr } = spawnSync(process.execPath, args, { cwd: tempFolder(), input });
  expect(stdout.equals(input)).toBe(true);
  expect(String(stderr)).toBe("300000\n");
});

test("a byte order mark arrives, and the count of a last write is no value", async () => {
  const code = String.raw`sys.stdout.buffer.write("a,b\n".encode("utf-8-sig"))`;
  expect((await codemode(["run", "-c", code])).stdout).toBe("\uFEFFa,b\n");
});

test("an open pipe does not hold up a script that does not read it", async () => {
  expect(await withOpenPipe("6 * 7")).toMatchObject({ code: 0, stdout: "42\n" });
});

test("a script that waits for input is stopped by its timeout", async () => {
  const { code, stdout, stderr } = await withOpenPipe("print(repr(sys.stdin.read()))", "--timeout", "1");
  expect(stderr).toMatch(/timeout/);
  expect(stdout).toBe("");
  expect(code).toBe(1);
});

test.skipIf(!existsSync("/dev/full"))("a full disk gives one line of error, and fails the command", () => {
  const { status, stderr } = inShell('"$@" > /dev/full', "for n in range(3): print(n)");
  expect(stderr).toMatch(/^codemode: The output is incomplete.*ENOSPC.*\n$/);
  expect(status).toBe(1);
});

test.skipIf(process.platform === "win32")("a last write that fits only in part fails the command", () => {
  // The file has room for one more block.
  const nearlyFull = "ulimit -f 400000; dd if=/dev/null of=out bs=512 seek=399999 2> /dev/null";
  const { status, stderr } = inShell(`${nearlyFull}; "$@" >> out`, "'x' * 2000");
  expect(stderr).toMatch(/^codemode: The output is incomplete.*EFBIG.*\n$/);
  expect(status).toBe(1);
});
