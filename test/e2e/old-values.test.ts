import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { filesystemServer } from "../support/servers.ts";
import { project } from "./restarting.ts";

test("an approval outlives its gateway only while the old value that it showed holds", async () => {
  const folder = tempFolder({ note: "old" });
  const file = join(folder, "note");
  const { start, cwd } = project();
  // A retry makes this read again, where it would replay any other.
  const fs = { ...filesystemServer(folder), repeatable: ["read_text_file"] };
  writeFileSync(join(cwd, ".mcp.json"), JSON.stringify({ mcpServers: { fs } }));
  const oldValueIn = async (run: string) =>
    JSON.parse((await codemode(["approve", run, "--json"])).stdout).question.approval.plan[0].before;
  const path = JSON.stringify(file);
  const code = `await fs.read_text_file(path=${path})\nawait fs.write_file(path=${path}, content="new")`;

  const first = await start();
  const { resume } = await first.execute({ code, plan: true });
  await first.kill();
  expect(await oldValueIn(resume)).toEqual({ content: "old" });
  await codemode(["approve", resume, "--yes"]);
  writeFileSync(file, "edited");

  const second = await start();
  const again = await second.execute({ resume });
  await second.kill();
  expect(readFileSync(file, "utf8")).toBe("edited");
  expect(await oldValueIn(again.resume)).toEqual({ content: "edited" });
  await codemode(["approve", again.resume, "--yes"]);

  await (await start()).execute({ resume: again.resume });
  expect(readFileSync(file, "utf8")).toBe("new");
});
