import { expect, test } from "vitest";
import { codemode } from "../support/cli.ts";
import { project } from "./restarting.ts";

const CODE = "await mock.append(row=1)\nawait mock.rows()\nawait mock.append(row=2)";
const MORE = "More writes may follow. Line 2 reads mock.rows, which may depend on these writes.";

test("a dry run says that more may follow", async () => {
  const { cwd } = project();
  const dryRun = (...flags: string[]) => codemode(["run", "--dry-run", ...flags, "-c", CODE], { cwd });
  expect((await dryRun()).stdout).toContain(MORE);
  expect(JSON.parse((await dryRun("--json")).stdout)).toMatchObject({ plan: [{ number: 1 }], more: MORE });
});

test("so do a parked run's reply and its question", async () => {
  const host = await project().start();
  const { resume, text } = await host.execute({ code: CODE, plan: true });
  expect(text).toContain(`[${MORE} For one prompt, read first and write after.]`);
  expect(JSON.parse((await codemode(["approve", resume, "--json"])).stdout).question.more).toBe(MORE);
});
