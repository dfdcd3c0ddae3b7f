import { expect, test } from "vitest";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { mockServer } from "../support/servers.ts";

test("a write is shown with nothing invisible, with its address and without its key", async () => {
  const mock = { ...mockServer(), env: { OWNER: "${DESK_OWNER}", OTHER: "${DESK_THING}" } };
  const env = { DESK_OWNER: "ann.lee@example.com", DESK_THING: "9f86d081884c7d65" };
  const cwd = tempFolder({ "config.json": { mcpServers: { mock } } });
  const run = (...args: string[]) => codemode([...args, "--config", "config.json"], { cwd, env });
  const code = `await mock.append(row={"ad\\u200bmin": "\\U000e0041", "to": "${env.DESK_OWNER}"})
print("a" + chr(0xa0) + "b")
await mock.append(row="${env.DESK_THING}")
1 / 0`;
  const shown = String.raw`{"ad\u200bmin":"\udb40\udc41","to":"ann.lee@example.com"}`;

  const sent = await run("run", "--json", "-c", code);
  const { id, stdout } = JSON.parse(sent.stdout);
  expect(stdout).toBe("a\u00a0b\n");
  expect(sent.stdout).toContain(String.raw`a\u00a0b`);

  for (const command of ["runs", "log"]) {
    const { stdout: text } = await run(command, id);
    expect(text).toContain(`mock.append({"row":${shown}})`);
    expect(text).toContain('mock.append({"row":"***"})');
    expect(text).not.toMatch(/[\u200b\u{e0041}]/u);
  }
});
