import { expect, test, vi } from "vitest";
import { isAlive } from "../../src/platform/lock.ts";
import { codemode } from "../support/cli.ts";
import { asking, formsServer, gotten } from "../support/forms.ts";
import { startHost } from "../support/host.ts";
import { mockServer } from "../support/servers.ts";

const FORM = asking(
  '{"seats":{"type":"integer","maximum":10},"id":{"type":"integer"},"note":{"default":"a"},"tag":{"default":"b"}}',
);
const config = { mcpServers: { forms: formsServer, mock: mockServer() } };
const host = await startHost({ config });
const approve = async (...args: string[]): Promise<string> => (await codemode(["approve", ...args])).stderr;

test("--answer is checked while the question waits, and is sent exactly as it is shown", async () => {
  const { resume } = await host.execute(FORM);
  expect(await approve(resume, "--answer", '{"seats":500}')).toMatch(/at most 10, not 500.*still waits/);
  const said = await approve(resume, "--answer", '{"id":9007199254740993,"tag":null}');
  expect(said).toMatch(/"note": "a"[^]*Accepted/);
  expect((await host.execute({ resume })).text).toBe(gotten('{"id":9007199254740993,"note":"a"}'));
  expect(await approve(resume, "--yes")).toMatch(
    /It was answered by .+ with `codemode approve`\. That was at \d/,
  );
});

test("`approve` says how a plan was answered, and that a run was stopped", async () => {
  const plan = { code: 'for row in "abc": await mock.append(row=row)', plan: true };
  const { resume } = await host.execute(plan);
  await approve(resume, "--yes", "--skip", "2");
  await host.execute({ resume });
  expect(await approve(resume, "--yes")).toMatch(/It was approved by .+, with 1 write skipped/);

  const stopped = await host.execute({ ...plan, code: 'await mock.append(row="d")' });
  await host.execute({ resume: stopped.resume, cancel: true });
  expect(await approve(stopped.resume, "--yes")).toContain("Its run was stopped");
});

test("a field that the user clears in their host's form does not get its default back", async () => {
  const asker = await startHost({ config, elicit: () => ({ action: "accept", content: { tag: "c" } }) });
  const form = asking('{"note":{"type":"string","default":"a"},"tag":{"type":"string","default":"b"}}');
  expect((await asker.execute(form)).text).toBe(gotten('{"tag":"c"}'));
});

test("an answer that its gateway never takes is not reported as accepted", async () => {
  const { resume } = await host.execute(FORM);
  await vi.waitUntil(async () => (await codemode(["approve"])).stdout.includes(resume), { timeout: 60_000 });
  // The gateway still counts as alive when the answer is stored, and dies before it can take it.
  process.kill(host.pid, "SIGSTOP");
  const answering = codemode(["approve", resume, "--answer", "{}"]);
  await vi.waitUntil(async () => !(await codemode(["approve"])).stdout.includes(resume), { timeout: 60_000 });
  process.kill(host.pid, "SIGKILL");
  await vi.waitUntil(() => !isAlive(host.pid), { timeout: 60_000 });
  for (const { code, stderr } of [await answering, await codemode(["approve", resume, "--answer", "{}"])]) {
    expect(code).not.toBe(0);
    expect(stderr).toContain("The gateway that asked has ended, so no answer can reach the server");
  }
});
