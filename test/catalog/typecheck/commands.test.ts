import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { mockServer } from "../../support/servers.ts";

test("the typeCheck setting refuses a script before its first call, and knows the session", async () => {
  const gateway = startGateway({ mock: mockServer() }, { typeCheck: true, globals: { team: "core" } });
  const refused = await gateway.execute('await mock.append(row=1)\nb = "2"\nawait mock.add(a=1, b=b)');
  expect(refused.reply).toMatch(/1 type error.*\nLine 3: await mock.add\(a=1, b=b\)\n.*parameter "b"/);
  expect((await gateway.execute("len(codemode.calls)")).output).toBe(0);

  expect((await gateway.execute("id = 2")).error).toBeUndefined();
  const next = await gateway.execute("```python\nreturn [mock.say(text=team), json.dumps(id + 1)]\n```");
  expect(next).toMatchObject({ error: undefined, output: ["core", "3"] });
});

test("`check` reports a file's type errors and makes no call", async () => {
  const cwd = tempFolder({
    "rows.txt": "",
    "bad.py": 'await mock.append(row=1)\nb = "2"\nawait mock.add(a=1, b=b)',
    "mcp.json": { mcpServers: { mock: { ...mockServer(), env: { MOCK_ROWS: "rows.txt" } } } },
  });
  const { code, stdout } = await codemode(["check", "bad.py", "--config", "mcp.json", "--json"], { cwd });
  expect(JSON.parse(stdout)).toMatchObject({ ok: false, problems: [{ line: 3, column: 23 }] });
  expect(code).toBe(1);
  expect(readFileSync(join(cwd, "rows.txt"), "utf8")).toBe("");
});

test("`check` passes a sound script from standard input without running it", async () => {
  const result = await codemode(["check", "-"], { input: "print('ran')\nreturn 1" });
  expect(result).toMatchObject({ code: 0, stdout: "" });
});

test("`stubs` writes those of every server, and says which one did not start", async () => {
  const cwd = tempFolder({
    "mcp.json": {
      mcpServers: { mock: mockServer(), broken: { command: "no-such-command" } },
      codemode: { globals: { team: "core" } },
    },
  });
  const { code, stderr } = await codemode(["stubs", "--config", "mcp.json"], { cwd });
  const stub = (path: string) => readFileSync(join(cwd, "typings", path), "utf8");
  expect(stub("__builtins__.pyi")).toMatch(/^mock: .*^broken: .*^team: /ms);
  expect(stub("codemode/_servers/_mock.pyi")).toContain("def say(self, /, text: str");
  expect(stderr).toContain("no-such-command");
  expect(code).toBe(1);
});
