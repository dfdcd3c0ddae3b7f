import picomatch from "picomatch";
import { describe, expect, it, vi } from "vitest";
import type { Machine } from "../../src/config/hosts/host.ts";
import { HOSTS, type HostName } from "../../src/config/hosts/table.ts";
import { CONFIG_GLOBS } from "../../src/core/config.ts";
import { shellWord } from "../../src/platform/shell.ts";
import { DESKTOP, namesIn, servers, USER_CONFIG, world } from "./world.ts";

const URL = "https://example.com/mcp";
const EXTENSIONS = "~/.config/Code/User/globalStorage";

const CODEX = `
model = "any"
[mcp_servers.crm]
command = "mock"
args = ["\${T}"]
enabled_tools = ["find"]
disabled_tools = ["drop"]
startup_timeout_sec = 1.5
tool_timeout_sec = 90
[mcp_servers.web]
url = "${URL}"
bearer_token_env_var = "T"
http_headers = { A = "b" }
env_http_headers = { Key = "T", Unset = "UNSET_NAME" }
[mcp_servers.off]
command = "mock"
enabled = false
`;

const SAMPLES: [host: HostName, file: string, content: object | string, expected: object[]][] = [
  ["claude-desktop", DESKTOP, { preferences: {}, ...servers("crm") }, [{ name: "crm" }]],
  [
    "claude-code",
    "~/.claude.json",
    {
      mcpServers: { crm: { type: "http", url: URL, timeout: 900, oauth: { clientId: "id", scopes: "a b" } } },
    },
    [{ callTimeoutMs: 900, transport: { oauth: { clientId: "id", scopes: ["a", "b"] } } }],
  ],
  [
    "cursor",
    ".cursor/mcp.json",
    { mcpServers: { crm: { url: URL, headers: { Key: "${env:T}" } } } },
    [{ transport: { type: "auto", headers: { Key: "t" } } }],
  ],
  [
    "vscode",
    ".vscode/mcp.json",
    '{ "inputs": [], /* work */ "servers": { "crm": { "command": "mock" }, } }',
    [{ name: "crm" }],
  ],
  [
    "windsurf",
    "~/.codeium/windsurf/mcp_config.json",
    { mcpServers: { crm: { serverUrl: URL, headers: { Key: "${file:~/key}" } } } },
    [{ transport: { url: URL, headers: { Key: "k" } } }],
  ],
  [
    "cline",
    `${EXTENSIONS}/saoudrizwan.claude-dev/settings/cline_mcp_settings.json`,
    {
      mcpServers: {
        crm: { type: "streamableHttp", url: URL, timeout: 1800 },
        off: { command: "x", disabled: true },
      },
    },
    [{ callTimeoutMs: 1_800_000, transport: { type: "http" } }],
  ],
  [
    "roo",
    ".roo/mcp.json",
    { mcpServers: { crm: { command: "mock", disabledTools: ["drop"], timeout: 60 } } },
    [{ excludeTools: ["drop"], callTimeoutMs: 60_000 }],
  ],
  [
    "gemini",
    ".gemini/settings.json",
    {
      mcp: { excluded: ["off"] },
      mcpServers: {
        crm: { httpUrl: URL, headers: { Key: "$T" }, includeTools: ["find"], timeout: 500 },
        off: { command: "x" },
      },
    },
    [{ includeTools: ["find"], callTimeoutMs: 500, transport: { type: "http", headers: { Key: "t" } } }],
  ],
  [
    "codex",
    "~/.codex/config.toml",
    CODEX,
    [
      {
        includeTools: ["find"],
        excludeTools: ["drop"],
        startTimeoutMs: 1500,
        callTimeoutMs: 90_000,
        transport: { args: ["${T}"] },
      },
      { transport: { headers: { A: "b", Key: "t", Authorization: "Bearer t" } } },
    ],
  ],
  [
    "zed",
    "~/.config/zed/settings.json",
    {
      theme: "dark",
      context_servers: {
        flat: { command: "mock", args: ["a"] },
        nested: { command: { path: "mock", args: ["b"], env: { A: "1" } } },
      },
    },
    [{ transport: { args: ["a"] } }, { transport: { command: "mock", args: ["b"], env: { A: "1" } } }],
  ],
  [
    "opencode",
    "opencode.jsonc",
    {
      tools: { "crm_drop*": false, "hidden*": false },
      mcp: {
        crm: { type: "local", command: ["mock", "a b"], environment: { A: "{env:T}" }, timeout: 8000 },
        web: { type: "remote", url: URL },
        off: { type: "remote", url: URL, enabled: false },
        hidden: { type: "remote", url: URL },
      },
    },
    [
      {
        excludeTools: ["drop*"],
        startTimeoutMs: 8000,
        transport: { command: "mock", args: ["a b"], env: { A: "t" } },
      },
      { transport: { type: "auto" } },
    ],
  ],
];

describe.each(SAMPLES)("%s's file", (from, file, content, expected) => {
  it("gives the same servers found by host as named by path", async () => {
    const { load, path } = world({ [file]: content, "~/key": "k\n", "mcp.json": servers("other") });
    vi.stubEnv("T", "t");
    expect(await load({ from })).toMatchObject({ servers: expected, problems: [] });
    expect(await load({ files: [path(file)] })).toMatchObject({ servers: expected, problems: [] });
  });
});

describe("taking servers from a host", () => {
  it("follows Claude Code's scopes and switches", async () => {
    const { load, write, project } = world({
      ".mcp.json": {
        mcpServers: { both: { command: "project" }, ...servers("shared", "refused", "declined").mcpServers },
      },
      ".claude/settings.local.json": { disabledMcpjsonServers: ["declined"] },
    });
    write("~/.claude.json", {
      ...servers("user", "off"),
      projects: {
        [project]: { ...servers("both"), disabledMcpjsonServers: ["refused"], disabledMcpServers: ["off"] },
        "/elsewhere": servers("foreign"),
      },
    });
    const config = await load({ from: "claude-code" });
    expect(namesIn(config)).toEqual(["both", "shared", "user"]);
    expect(config.servers[0]?.transport).toMatchObject({ command: "both" });
  });

  it("starts a project's servers in the project, not in the host's folder", async () => {
    const { load, project } = world({
      ".vscode/mcp.json": { servers: { crm: { command: "mock", args: ["${workspaceFolder}"] } } },
    });
    const { servers } = await load({ files: [".vscode/mcp.json"] });
    expect(servers[0]?.transport).toMatchObject({ cwd: project, args: [project] });
  });

  it("keeps the user's policy", async () => {
    const { load } = world({
      "~/.cursor/mcp.json": servers("crm"),
      [USER_CONFIG]: { ...servers("own"), readOnly: true },
    });
    expect(await load({ from: "cursor" })).toMatchObject({
      servers: [{ name: "crm" }],
      settings: { readOnly: true },
    });
  });

  it("says where it looked, or which hosts there are", async () => {
    const { load, path } = world();
    await expect(load({ from: "cursor" })).rejects.toThrow(path("~/.cursor/mcp.json"));
    await expect(load({ from: "curser" })).rejects.toThrow(/Choose from .*cursor/);
  });
});

describe("user-level files", () => {
  const mac: Machine = { platform: "darwin", home: "/Users/me", env: {}, list: () => [] };
  const windows: Machine = {
    platform: "win32",
    home: String.raw`C:\Users\me`,
    env: { APPDATA: String.raw`D:\Roaming`, LOCALAPPDATA: String.raw`D:\Local` },
    list: (folder) => (folder === String.raw`D:\Local\Packages` ? ["Other_1", "Claude_abc"] : []),
  };

  it.each<[HostName, string, string]>([
    ["claude-code", "/Users/me/.claude.json", String.raw`C:\Users\me\.claude.json`],
    ["cursor", "/Users/me/.cursor/mcp.json", String.raw`C:\Users\me\.cursor\mcp.json`],
    [
      "vscode",
      "/Users/me/Library/Application Support/Code/User/mcp.json",
      String.raw`D:\Roaming\Code\User\mcp.json`,
    ],
    ["zed", "/Users/me/.config/zed/settings.json", String.raw`D:\Roaming\Zed\settings.json`],
    [
      "claude-desktop",
      "/Users/me/Library/Application Support/Claude/claude_desktop_config.json",
      String.raw`D:\Local\Packages\Claude_abc\LocalCache\Roaming\Claude\claude_desktop_config.json`,
    ],
  ])("of %s are found on macOS and Windows", (host, onMac, onWindows) => {
    expect([mac, windows].map((machine) => HOSTS[host].userFiles(machine)[0])).toEqual([onMac, onWindows]);
  });

  it("are all closed to scripts, as are project files", () => {
    const files = Object.values(HOSTS).flatMap((host) => [
      ...host.userFiles(mac),
      ...host.projectFiles.map((file) => `/app/${file}`),
    ]);
    expect(files.filter((file) => !picomatch.isMatch(file, CONFIG_GLOBS, { dot: true }))).toEqual([]);
  });
});

it("quotes a path for the platform's shell", () => {
  expect(shellWord("/it's $(here)", "linux")).toBe(String.raw`'/it'\''s $(here)'`);
  expect(shellWord(String.raw`C:\my app`, "win32")).toBe(String.raw`"C:\my app"`);
});
