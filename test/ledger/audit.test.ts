import { execFile } from "node:child_process";
import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { auditFile, auditFolder, type Retention } from "../../src/ledger/audit/files.ts";
import { readAudit } from "../../src/ledger/audit/reader.ts";
import { AuditLog } from "../../src/ledger/audit/writer.ts";
import { FIXED_LIMITS } from "../../src/core/limits.ts";
import { distFile, packageRoot } from "../../src/platform/paths.ts";
import { codemode } from "../support/cli.ts";
import { startGateway } from "../support/gateway.ts";
import { mockServer } from "../support/servers.ts";

const SECRET = 'hunter2-"quoted"-token';
const start = (code: string) => ({ event: "start" as const, session: "default", code });
const records = () => [...readAudit((why) => expect.fail(`a line is ${why}`))];
beforeEach(() => rmSync(auditFolder(), { recursive: true, force: true }));

test("a run's script, calls, decisions and outcome are on record, private, masked and harmless to read", async () => {
  const mock = { ...mockServer(), env: { API_TOKEN: SECRET } };
  const gateway = startGateway({ mock }, { policy: { deny: ["mock.delete"], ask: ["mock.set"] } });
  const code = `# \u001b[2J\nawait mock.set(v=(await mock.env("API_TOKEN")).value)\nawait mock.delete(id=1)`;
  const { id } = await gateway.execute(code, { ask: () => ({ action: "accept" }) });
  await gateway.close();

  expect(JSON.parse((await codemode(["log", id!, "--json"])).stdout)).toMatchObject([
    { v: 1, event: "start", code },
    {
      event: "call",
      tool: "mock.env",
      decision: "allowed",
      state: "done",
      ms: expect.any(Number),
      bytes: expect.any(Number),
    },
    { event: "answer", subject: "approval of mock.set", isAccepted: true, route: "library" },
    { event: "send", tool: "mock.set", arguments: { v: "***" } },
    { event: "call", tool: "mock.set", decision: "approved", state: "done" },
    { event: "call", tool: "mock.delete", decision: "denied", arguments: { id: 1 } },
    { event: "end", outcome: "policy" },
  ]);
  expect(readFileSync(auditFile(1), "utf8")).not.toContain("hunter2");
  if (process.platform !== "win32") expect(statSync(auditFile(1)).mode & 0o077).toBe(0);
  const shown = (await codemode(["log", id!])).stdout;
  expect(shown).toContain(String.raw`  | # \u001b[2J`);
  expect(shown).toMatch(/mock\.delete\(\{"id":1\}\) {2}denied/);
  expect((await codemode(["log"])).stdout).toContain(
    `${id}  failed       1 × mock.set, 1 × mock.delete (not sent), 1 × mock.env\n`,
  );
});

test("it can be switched off", async () => {
  const gateway = startGateway({}, { audit: false });
  await gateway.execute("1");
  await gateway.close();
  expect(existsSync(auditFolder())).toBe(false);
});

test("a write is on disk before it is sent, and a torn line costs only itself", async () => {
  const first = new AuditLog([], () => {});
  first.record("r1", "ci", { event: "send", call: 1, tool: "crm.save", arguments: {}, decision: "allowed" });
  appendFileSync(auditFile(1), '{"v":1,"time":"20');
  first.record("r2", undefined, start("2"));
  first.close();
  appendFileSync(auditFile(1), '{"v":2,"run":"r3"}\n');

  const { stdout, stderr } = await codemode(["log"]);
  expect(stdout).toMatch(/r1 {2}unfinished +ci {2}1 × crm.save \(unknown\)[^]*r2/);
  expect(stderr).toMatch(/1 line that a gateway did not finish[^]*1 line from a newer/);
  expect((await codemode(["log", "r1"])).stdout).toContain("sent, with no end on record");
});

test("several processes append and rotate at once without losing or mixing a line", async () => {
  const writer = `
    const { AuditLog } = await import(${JSON.stringify(pathToFileURL(distFile("ledger/audit/writer.js")).href)});
    const log = new AuditLog([], console.error, { maxAuditSize: 0.8 });
    for (let call = 0; call < 300; call++) {
      log.record(process.argv[1], undefined, { event: "send", call, tool: "t", arguments: { pad: "x".repeat(400) } });
    }`;
  const run = (name: string) =>
    promisify(execFile)(process.execPath, ["--input-type=module", "-e", writer, name]);
  await Promise.all(["a", "b", "c"].map(run));
  expect(readdirSync(auditFolder()).length).toBeGreaterThan(3);
  for (const name of ["a", "b", "c"]) {
    const calls = records().flatMap((record) =>
      record.run === name && record.event === "send" ? [record.call] : [],
    );
    expect(calls).toEqual([...Array(300).keys()]);
  }
});

test("old files are dropped, and a huge field is cut after it is masked", () => {
  for (let run = 0; run < 11; run++) {
    const log = new AuditLog([SECRET], () => {}, { maxAuditSize: 0.5 });
    log.record(
      `r${run}`,
      undefined,
      start("x".repeat(FIXED_LIMITS.auditFieldChars - 10) + SECRET + "y".repeat(50)),
    );
    log.close();
  }
  expect(records().map(({ run }) => run)[0]).toBe("r3");
  expect(records()).toHaveLength(8);
  expect(records()[0]).toMatchObject({ code: expect.stringMatching(/x\*\*\*y+…$/) });
});

const DAY = 86_400;
const runs = () => records().map(({ run }) => run);

function write(run: string, retention: Partial<Retention> = {}, code = "1") {
  const log = new AuditLog([], expect.fail, { maxAuditSize: 128, ...retention });
  log.record(run, undefined, start(code));
  log.close();
}

function age(number: number, days: number) {
  const then = new Date(Date.now() - days * DAY * 1000);
  utimesSync(auditFile(number), then, then);
}

test("under a retention, a file whose last event is older goes, and a newer one stays", () => {
  const month = { auditRetention: 30 * DAY };
  write("old", month);
  age(1, 20);
  write("recent", month);
  age(1, 40);
  age(2, 10);
  expect(runs()).toEqual(["old", "recent"]);
  write("new", month);
  expect(runs()).toEqual(["recent", "new"]);
});

test("a project that keeps events for two seconds deletes none of a project that keeps them for a year", () => {
  write("a", { auditRetention: 365 * DAY });
  write("b1", { auditRetention: 2 });
  age(1, 100);
  age(2, 1);
  write("b2", { auditRetention: 2 });
  expect(runs()).toEqual(["a", "b2"]);
});

test("a project with a tiny log makes room among its own files only", () => {
  write("a", {}, "x".repeat(20_000));
  for (let run = 0; run < 10; run++) write(`b${run}`, { maxAuditSize: 1 / 128 }, "x".repeat(2000));
  expect(runs()).toEqual(["a", "b2", "b3", "b4", "b5", "b6", "b7", "b8", "b9"]);
});

test("any gateway deletes a file that has expired, and its number is not used again", () => {
  write("a1");
  write("b", { auditRetention: 2 });
  age(2, 1);
  write("a2");
  expect(runs()).toEqual(["a1", "a2"]);
  expect(readdirSync(auditFolder())).toEqual(["000001.jsonl", "000003.jsonl"]);
});

test("a file of the release is neither changed nor deleted", () => {
  const released = join(packageRoot, "test/fixtures/released/audit");
  cpSync(released, auditFolder(), { recursive: true });
  age(1, 100);
  write("b", { auditRetention: 2, maxAuditSize: 0.001 });
  expect(readFileSync(auditFile(1))).toEqual(readFileSync(join(released, "000001.jsonl")));
});

test("the events of files that overlap are read in order of time", () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const order = [1, 2, 1, 3, 2, 1].map((maxAuditSize, index) => {
    vi.advanceTimersByTime(1000);
    write(`r${index}`, { maxAuditSize });
    return `r${index}`;
  });
  expect(readdirSync(auditFolder())).toHaveLength(3);
  expect(runs()).toEqual(order);
});
