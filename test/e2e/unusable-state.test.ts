import { expect, test } from "vitest";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startHost } from "../support/host.ts";
import { mockServer } from "../support/servers.ts";

test("the reply and doctor say when the audit and approvals folders are unusable, and name no command that cannot work", async () => {
  const env = { XDG_STATE_HOME: tempFolder({ "codemode/audit": "a file", "codemode/approvals": "a file" }) };
  const config = {
    mcpServers: { mock: mockServer() },
    codemode: { store: "memory", policy: { ask: ["@write"] } },
  };
  const { execute, folder } = await startHost({ config, env });
  const { text, isError } = await execute("await mock.append(row=1)");
  expect([isError, text]).toEqual([
    true,
    expect.stringMatching(/audit log cannot be written[^]*Approvals cannot be stored/),
  ]);
  expect(text).not.toContain("codemode approve");
  expect((await execute("await mock.rows()")).text).toMatch(/^\[\]/);

  const doctor = await codemode(["doctor"], { cwd: folder, env });
  expect([doctor.code, doctor.stdout]).toEqual([
    1,
    expect.stringMatching(/audit log cannot be written[^]*Approvals cannot be stored/),
  ]);
});
