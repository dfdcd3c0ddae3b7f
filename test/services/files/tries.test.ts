import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { FIXED_LIMITS } from "../../../src/core/limits.ts";
import type { Progress, Try, TryFiles } from "../../../src/core/workspace.ts";
import { listFolder } from "../../../src/platform/disk.ts";
import { userFolders } from "../../../src/platform/paths.ts";
import { tempFolder } from "../../support/folders.ts";
import { type Client, errnoFrom, mounted, openWorkspace, treeOf } from "./support.ts";

function jobOn(files: Record<string, string> = {}) {
  const outputDir = tempFolder(files);
  const fs = openWorkspace({ outputDir });
  const job = randomUUID();
  const begin = (more: Partial<Try> = {}) => fs.view.begin({ job, keepMs: 1000, ...more });
  return {
    fs,
    job,
    begin,
    retry: (isSameScript: boolean, progress: Progress) =>
      begin({ retry: { isSameScript, progress: () => progress } }),
    append: (text: string) => fs.write("log", text, { append: true, create: true }),
    at: (name: string) => join(outputDir, name),
    text: (name = "log") => readFileSync(join(outputDir, name), "utf8"),
    real: () => treeOf(openWorkspace({ outputDir }), "/workspace"),
  };
}

function keep(files: TryFiles): void {
  for (const change of files.held()) change.apply();
  files.release();
}

const path = fc.constantFrom("a", "b", "d", "d/a", "d/e", "e", "e/a");
const steps = fc.array(
  fc.tuple(fc.constantFrom("write", "append", "mkdir", "remove", "rename"), path, path),
  {
    maxLength: 12,
    size: "max",
  },
);
const START = { a: "old a\n", "d/a": "old d/a\n" };

function play(fs: Client, script: [string, string, string][]): unknown[] {
  return script.map(([kind, name, other], index) =>
    errnoFrom(() => {
      if (kind === "mkdir") fs.mkdir(name);
      else if (kind === "remove") fs.remove(name);
      else if (kind === "rename") fs.rename(name, other);
      else
        fs.write(name, `${index % 2}\n`, { create: true, [kind === "write" ? "truncate" : "append"]: true });
    }),
  );
}

describe("a hold", () => {
  test("shows a script its changes, and the real folder gets them only when they are applied", () => {
    fc.assert(
      fc.property(steps, (script) => {
        const [plain, held] = [jobOn(START), jobOn(START)];
        const before = held.real();
        const files = held.begin({ mode: "plan" });
        expect(play(held.fs, script)).toEqual(play(plain.fs, script));
        expect(treeOf(held.fs, "/workspace")).toEqual(plain.real());
        expect(held.real()).toEqual(before);
        keep(files);
        expect(held.real()).toEqual(plain.real());
      }),
      { seed: 1, numRuns: 25 },
    );
    expect(listFolder(join(userFolders().state, "scratch"))).toEqual([]);
  });

  test("takes the writes of a handle that was open before it, which goes on if they are kept", () => {
    const { fs, begin, text } = jobOn();
    const handle = fs.send("open", { path: "log", write: true, append: true, create: true });
    const write = (line: string) => fs.send("write", { handle, position: 0 }, line);
    write("before\n");
    const planned = begin({ mode: "plan" });
    write("planned\n");
    keep(planned);
    write("after\n");
    const dry = begin({ mode: "dry" });
    write("dry\n");
    expect(fs.read("log")).toBe("before\nplanned\nafter\ndry\n");
    dry.end(false);
    expect(() => write("lost\n")).toThrow("changes were not kept");
    expect(text()).toBe("before\nplanned\nafter\n");
  });

  test("keeps a real file from a handle whose name the script has removed", () => {
    const { fs, begin, text } = jobOn({ log: "kept" });
    const handle = fs.send("open", { path: "log", write: true });
    begin({ mode: "plan" });
    fs.remove("log");
    fs.send("write", { handle, position: 0 }, "lost");
    expect(text()).toBe("kept");
  });

  test("of a dry run lies on an overlay, and leaves that as it is", () => {
    const fs = openWorkspace(mounted(tempFolder({ a: "real", b: "real" }), "overlay"));
    fs.write("/mnt/m/a", "pending");
    const dry = fs.view.begin({ job: "dry", keepMs: 0, mode: "dry" });
    fs.write("/mnt/m/a", " and dry", { append: true });
    fs.remove("/mnt/m/b");
    expect(treeOf(fs)).toEqual({ a: "pending and dry" });
    dry.end(false);
    expect(treeOf(fs)).toEqual({ a: "pending", b: "real" });
  });

  test("is not applied over the user's edit", () => {
    const { fs, begin, at, text } = jobOn({ log: "old" });
    const files = begin({ mode: "plan" });
    fs.write("log", "script");
    const [change] = files.held();
    writeFileSync(at("log"), "user");
    expect(() => change!.apply()).toThrow("/workspace/log has changed since");
    expect(text()).toBe("user");
  });

  test("protects the code of local tools as the real folder does", () => {
    const root = tempFolder({ "tool.py": "" });
    const tools = { t: { entrypoint: `${join(root, "tool.py")}:t` } } as never;
    const fs = openWorkspace({ ...mounted(root, "rw"), tools });
    fs.view.begin({ job: "guard", keepMs: 0, mode: "plan" });
    expect(errnoFrom(() => fs.write("/mnt/m/helper.py"))).toBe("EACCES");
  });
});

describe("a retry of the same script", () => {
  test("leaves the files as one whole run does, wherever the first try stopped", () => {
    fc.assert(
      fc.property(steps, fc.nat(12), (script, stop) => {
        const [plain, retried] = [jobOn(START), jobOn(START)];
        // It never ends, as after a kill.
        retried.begin();
        play(retried.fs, script.slice(0, stop));
        const files = retried.retry(true, "repeats");
        expect(play(retried.fs, script)).toEqual(play(plain.fs, script));
        keep(files);
        expect(retried.real()).toEqual(plain.real());
      }),
      { seed: 2, numRuns: 40 },
    );
  });

  test("keeps the lines and files that it does not come to again", () => {
    const { fs, begin, retry, append, real } = jobOn();
    const first = begin();
    append("1\n2\n");
    fs.write("1.txt", "one");
    first.end(false);
    const second = retry(true, "unclear");
    append("3\n");
    keep(second);
    expect(real()).toEqual({ log: "1\n2\n3\n", "1.txt": "one" });
  });

  test.each([
    ["someone else has changed", (at: string) => appendFileSync(at, "user\n")],
    ["was too large to keep", undefined],
  ])("does not take back a file that %s, and says so", (_why, edit) => {
    const { fs, begin, retry, at } = jobOn({ log: "old\n" });
    if (!edit) truncateSync(at("log"), FIXED_LIMITS.retryCopyBytes + 1);
    const first = begin();
    fs.write("log", "script\n");
    first.end(false);
    edit?.(at("log"));
    const second = retry(true, "repeats");
    expect(fs.read("log")).toBe(edit ? "script\nuser\n" : "script\n");
    expect(second.end(true).join()).toMatch(/as the last try left them.*\/workspace\/log/);
  });
});

describe("an edited retry", () => {
  const cases: [string, string[], Progress, string[], string, RegExp?][] = [
    ["appends its lines once", ["1\n", "2\n"], "repeats", ["1\n", "2\n", "3\n"], "1\n2\n3\n"],
    ["does so through a buffer", ["1\n2\n"], "repeats", ["1\n2\n3\n"], "1\n2\n3\n"],
    ["does so with buffers that end in a line", ["11\n2"], "unclear", ["1", "1\n22\n3\n"], "11\n22\n3\n"],
    ["may start in the middle", ["1\n2\n"], "unclear", ["2\n3\n"], "1\n2\n3\n"],
    ["keeps the finished part's lines", ["1\n", "2\n"], "moved on", ["3\n"], "1\n2\n3\n"],
    ["counts identical lines", ["ok\n", "ok\n"], "repeats", ["ok\n", "ok\n", "ok\n"], "ok\nok\nok\n"],
    ["adds an identical line for new work", ["ok\n"], "moved on", ["ok\n"], "ok\nok\n", /twice/],
    [
      "passes over a timestamp",
      ["10:00:01 a\n"],
      "repeats",
      ["10:00:09 a\n", "10:00:09 b\n"],
      "10:00:01 a\n10:00:09 b\n",
    ],
    [
      "keeps a time that may be data",
      ["10:00:01 a\n"],
      "unclear",
      ["10:00:09 a\n"],
      "10:00:01 a\n10:00:09 a\n",
      /twice/,
    ],
    ["keeps the line about the failure", ["1\nfailed\n"], "repeats", ["1\n2\n"], "1\nfailed\n2\n", /twice/],
    [
      "keeps a record whole that shares lines",
      ["{\n1\n}\n"],
      "unclear",
      ["{\n2\n}\n"],
      "{\n1\n}\n{\n2\n}\n",
      /twice/,
    ],
    ["does not match what the job found", ["1\n"], "repeats", ["1\n", "old\n"], "1\nold\n"],
  ];
  test.each(cases)("%s", (_name, earlier, progress, again, wanted, doubt) => {
    const { begin, retry, append, text } = jobOn({ log: "old\n" });
    const first = begin();
    earlier.forEach(append);
    first.end(false);
    const second = retry(false, progress);
    again.forEach(append);
    expect(text()).toBe(`old\n${wanted}`);
    expect(/twice/.test(second.end(true).join())).toBe(doubt !== undefined);
  });

  test("is told of a file that it reads and writes back", () => {
    const { fs, begin, retry } = jobOn({ count: "0" });
    const add = () => fs.write("count", `${Number(fs.read("count")) + 1}`);
    const first = begin();
    add();
    first.end(false);
    const second = retry(false, "repeats");
    add();
    expect(second.end(true).join()).toMatch(/on top of an earlier try's changes.*\/workspace\/count/);
  });
});

test("what a job keeps is removed when it succeeds, or by a later job once it has expired", () => {
  const [done, expired, lasting, later] = [jobOn(), jobOn(), jobOn(), jobOn()];
  const isKept = ({ job }: { job: string }) => existsSync(join(userFolders().state, "jobs", job));
  const run = (each: typeof done, hasSucceeded: boolean, keepMs: number) => {
    const files = each.begin({ keepMs });
    each.append("1\n");
    files.end(hasSucceeded);
  };
  const DAY_MS = 86_400_000;
  run(done, true, DAY_MS);
  run(expired, false, DAY_MS);
  run(lasting, false, 9 * DAY_MS);
  expect(isKept(done)).toBe(false);
  expect(isKept(expired)).toBe(true);
  vi.setSystemTime(Date.now() + 2 * DAY_MS);
  run(later, false, 1);
  vi.useRealTimers();
  expect(isKept(expired)).toBe(false);
  expect(isKept(lasting)).toBe(true);
});
