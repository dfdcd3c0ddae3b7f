import { execFileSync } from "node:child_process";
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { FIXED_LIMITS, MB } from "../../../src/core/limits.ts";
import { packageRoot, userFolders } from "../../../src/platform/paths.ts";
import type { Settings } from "../../../src/core/settings.ts";
import { isPlainName } from "../../../src/services/files/guest-paths.ts";
import { tempFolder } from "../../support/folders.ts";
import { type Client, errnoFrom, mounted, openWorkspace } from "./support.ts";

/** Every way to change the file at `path`, by the errno that each gets. `spare` is a file beside it. */
function attempts(fs: Client, path: string, spare = "/mnt/m/spare") {
  const actions = [
    () => fs.write(path),
    () => fs.write(path, "x", { append: true }),
    () => fs.send("open", { path, truncate: true }),
    () => fs.send("set", { path, size: 0 }),
    () => fs.send("set", { path, mode: 0o777 }),
    () => fs.rename(spare, path),
    () => fs.rename(path, `${spare}2`),
    () => fs.remove(path),
    () => fs.view.files.writeFile(path, Buffer.from("x")),
  ];
  return [...new Set(actions.map(errnoFrom))];
}

function withTool(file: string): Partial<Settings> {
  return {
    tools: { report: { entrypoint: `${file}:report`, capabilities: { write: false, net: [], env: {} } } },
  };
}

describe("read-only", () => {
  test("a read-only mount refuses every change", () => {
    const root = tempFolder({ a: "old", spare: "" });
    const fs = openWorkspace(mounted(root, "ro"));
    expect(attempts(fs, "/mnt/m/a")).toEqual(["EROFS"]);
    expect(errnoFrom(() => fs.mkdir("/mnt/m/d"))).toBe("EROFS");
    expect(fs.view.refusal?.message).toContain('"rw" or "overlay"');
    expect(fs.read("/mnt/m/a")).toBe("old");
  });

  test("a handle that was opened to read cannot write, cut or chmod", () => {
    const fs = openWorkspace(mounted(tempFolder({ a: "old" }), "ro"));
    const handle = fs.send("open", { path: "/mnt/m/a" });
    expect(errnoFrom(() => fs.send("write", { handle, position: 0 }, "x"))).toBe("EBADF");
    expect(errnoFrom(() => fs.send("set_open", { handle, mode: 0o777 }))).toBe("EBADF");
  });

  test.each(["rw", "overlay"] as const)(
    "the readOnly setting covers the workspace and a %s mount",
    (mode) => {
      const fs = openWorkspace({ ...mounted(tempFolder({ a: "", spare: "" }), mode), readOnly: true });
      expect(attempts(fs, "/mnt/m/a")).toEqual(["EROFS"]);
      expect(errnoFrom(() => fs.write("/workspace/a"))).toBe("EROFS");
    },
  );

  test("uploads cannot be changed", () => {
    const root = tempFolder({ a: "", spare: "" });
    const fs = openWorkspace({ files: [join(root, "a"), join(root, "spare")] });
    expect(attempts(fs, "/mnt/files/a", "/mnt/files/spare")).toEqual(["EROFS"]);
  });
});

describe.each(["rw", "overlay"] as const)("a %s mount", (mode) => {
  test("no path leads out of it", () => {
    const root = tempFolder({ "in/a": "", secret: "s" });
    const fs = openWorkspace(mounted(join(root, "in"), mode));
    for (const path of ["/mnt/m/../secret", "../secret", join(root, "secret"), "/mnt/mm/a"]) {
      expect(errnoFrom(() => fs.read(path))).toBe("EACCES");
    }
    expect(errnoFrom(() => fs.read("/mnt/m/a\0"))).toBe("EINVAL");
    expect(errnoFrom(() => fs.rename("/mnt/m", "/mnt/m/x"))).toBe("EBUSY");
    expect(errnoFrom(() => fs.rename("/mnt/m/a", "/workspace/a"))).toBe("EXDEV");
  });

  test("links are followed inside it, and not out of it", () => {
    const outer = tempFolder({ "in/d/a": "inside", "in-too/secret": "s" });
    const root = join(outer, "in");
    const links = {
      near: "d/a",
      absolute: join(root, "d"),
      file: "../in-too/secret",
      folder: join(outer, "in-too"),
      dangling: "../made",
      chain: "file",
      loop: "loop",
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name));
    const fs = openWorkspace(mounted(root, mode));

    expect([fs.read("/mnt/m/near"), fs.read("/mnt/m/absolute/a")]).toEqual(["inside", "inside"]);
    expect(fs.send("read_link", { path: "/mnt/m/absolute" })).toBe("d");
    for (const name of ["file", "folder/secret", "folder/new", "dangling", "chain"]) {
      expect(errnoFrom(() => fs.read(`/mnt/m/${name}`))).toBe("EACCES");
      expect(errnoFrom(() => fs.write(`/mnt/m/${name}`))).toBe("EACCES");
    }
    expect(errnoFrom(() => fs.names("/mnt/m/folder"))).toBe("EACCES");
    expect(errnoFrom(() => fs.send("read_link", { path: "/mnt/m/folder" }))).toBe("EACCES");
    expect(errnoFrom(() => fs.read("/mnt/m/loop"))).toBe("ELOOP");
    expect(readdirSync(outer)).toEqual(["in", "in-too"]);
  });

  test("a folder in a removed link's place does not show the link's target", () => {
    const outer = tempFolder({ "in/a": "", "out/secret": "s" });
    symlinkSync("../out", join(outer, "in/link"));
    const fs = openWorkspace(mounted(join(outer, "in"), mode));
    fs.remove("/mnt/m/link");
    fs.mkdir("/mnt/m/link");
    expect(fs.names("/mnt/m/link")).toEqual([]);
    expect(errnoFrom(() => fs.read("/mnt/m/link/secret"))).toBe("ENOENT");
  });

  test("a move cannot aim a link somewhere new", () => {
    const root = tempFolder({ "a/b/file": "", "whole/file": "text", top: "" });
    symlinkSync("../../top", join(root, "a/b/up"));
    symlinkSync("file", join(root, "whole/link"));
    const fs = openWorkspace(mounted(root, mode));
    expect(errnoFrom(() => fs.rename("/mnt/m/a/b/up", "/mnt/m/up"))).toBe("EPERM");
    expect(errnoFrom(() => fs.rename("/mnt/m/a/b", "/mnt/m/b"))).toBe("EPERM");
    fs.rename("/mnt/m/whole", "/mnt/m/a/whole");
    expect(fs.read("/mnt/m/a/whole/link")).toBe("text");
  });

  test.skipIf(process.platform === "win32")("a FIFO is not opened", () => {
    const root = tempFolder();
    execFileSync("mkfifo", [join(root, "pipe")]);
    const fs = openWorkspace(mounted(root, mode));
    expect(errnoFrom(() => fs.read("/mnt/m/pipe"))).toBe("EPERM");
    expect(errnoFrom(() => fs.write("/mnt/m/pipe"))).toBe("EPERM");
  });

  test.each([
    ".mcp.json",
    "deep/er/.cursor/mcp.json",
    ".codex/config.toml",
    "line\nbreak/.gemini/settings.json",
    ".MCP.Json",
    ".git/config",
    "sub/.GIT/hooks/pre-commit",
    ".g\u200Cit/config",
    "worktree/.git",
    "named.json",
    "NAMED.JSON",
    "tools.py",
  ])("%j is protected", (name) => {
    const root = tempFolder({ [name]: "old", spare: "" });
    const settings = { ...mounted(root, mode), ...withTool(join(root, "tools.py")) };
    const fs = openWorkspace(settings, { protectedPaths: () => [join(root, "named.json")] });
    expect(attempts(fs, `/mnt/m/${name}`)).toEqual(["EACCES"]);
    expect(fs.view.refusal?.message).toContain("is protected");
    expect(fs.read(`/mnt/m/${name}`)).toBe("old");
  });

  test("a protected file cannot be made, nor brought about by moving a folder", () => {
    const root = tempFolder({
      "x/config.toml": "",
      "y/named.json": "",
      "kept/in/named.json": "",
      "repo/.git/HEAD": "",
    });
    const protectedPaths = () => [join(root, "absent/named.json"), join(root, "kept/in/named.json")];
    const fs = openWorkspace(mounted(root, mode), { protectedPaths });
    expect(errnoFrom(() => fs.write("/mnt/m/mcp.json"))).toBe("EACCES");
    expect(errnoFrom(() => fs.mkdir("/mnt/m/x/.git"))).toBe("EACCES");
    for (const [from, to] of [
      ["x", ".codex"],
      ["y", "absent"],
      ["kept", "away"],
      ["repo", "away"],
    ]) {
      expect(errnoFrom(() => fs.rename(`/mnt/m/${from}`, `/mnt/m/${to}`))).toBe("EACCES");
    }
  });

  test("a protected file cannot be reached by another name", () => {
    const root = tempFolder({
      ".git/config": "",
      "real/named.json": "",
      "dotfiles/config.toml": "",
      spare: "",
    });
    symlinkSync(".git", join(root, "alias"));
    symlinkSync("real", join(root, "conf"));
    symlinkSync("dotfiles", join(root, ".codex"));
    symlinkSync("later.json", join(root, "dangling.json"));
    linkSync(join(root, "real/named.json"), join(root, "hard"));
    const protectedPaths = () => [join(root, "conf/named.json"), join(root, "dangling.json")];
    const fs = openWorkspace(mounted(root, mode), { protectedPaths });
    for (const name of ["alias/config", "real/named.json", "hard", ".codex/config.toml"]) {
      expect(attempts(fs, `/mnt/m/${name}`), name).toEqual(["EACCES"]);
    }
    expect(errnoFrom(() => fs.write("/mnt/m/later.json"))).toBe("EACCES");
    expect(errnoFrom(() => fs.remove("/mnt/m/conf"))).toBe("EACCES");
  });

  test("the folder that a linked .git leads to is protected, and so is denoPath", () => {
    const root = tempFolder({ "store/config": "", deno: "", spare: "" });
    symlinkSync("store", join(root, ".git"));
    const fs = openWorkspace({ ...mounted(root, mode), denoPath: join(root, "deno") });
    for (const name of ["store/config", "deno"]) expect(attempts(fs, `/mnt/m/${name}`)).toEqual(["EACCES"]);
  });

  test("our state and config can be neither read, listed, written nor moved", () => {
    const { state, config } = userFolders();
    for (const folder of [state, config]) {
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, "tokens"), "secret");
    }
    const fs = openWorkspace({ ...mounted(dirname(dirname(state)), mode), files: [dirname(state)] });
    for (const folder of ["/mnt/m/state", "/mnt/m/config", "/mnt/files/state"]) {
      expect(fs.names(folder)).toEqual([]);
      expect(errnoFrom(() => fs.read(`${folder}/codemode/tokens`))).toBe("EACCES");
      expect(errnoFrom(() => fs.read(`${folder}/CodeMode/tokens`))).toBe("EACCES");
      expect(errnoFrom(() => fs.write(`${folder}/codemode/new`))).toBe("EACCES");
    }
    expect(errnoFrom(() => fs.rename("/mnt/m/state", "/mnt/m/moved"))).toBe("EACCES");
  });
});

test("codemode's own code is protected", () => {
  // Through an overlay, so that a broken guard would still leave the installation alone.
  const fs = openWorkspace(mounted(packageRoot, "overlay"));
  expect(errnoFrom(() => fs.write("/mnt/m/schemas/sandbox/fs.json"))).toBe("EACCES");
});

describe("modules beside a tool", () => {
  const project = {
    "tools.py": "",
    "helper.py": "",
    "lib/deep.ts": "",
    "notes.txt": "",
    "out/a.txt": "",
    spare: "",
  };

  test("cannot be changed or added in place", () => {
    const root = tempFolder(project);
    const fs = openWorkspace({ ...mounted(root, "rw"), ...withTool(join(root, "tools.py")) });
    for (const name of ["helper.py", "lib/deep.ts"])
      expect(attempts(fs, `/mnt/m/${name}`)).toEqual(["EACCES"]);
    expect(errnoFrom(() => fs.write("/mnt/m/json.py"))).toBe("EACCES");
    expect(errnoFrom(() => fs.write("/mnt/m/notes.txt"))).toBe("ok");
  });

  test("can be proposed in an overlay, and an output folder below them takes code", () => {
    const root = tempFolder(project);
    const outputDir = join(root, "out");
    const fs = openWorkspace({ ...mounted(root, "overlay"), ...withTool(join(root, "tools.py")), outputDir });
    fs.write("/mnt/m/helper.py");
    fs.write("/workspace/script.py");
    expect(readFileSync(join(root, "helper.py"), "utf8")).toBe("");
    expect(existsSync(join(outputDir, "script.py"))).toBe(true);
  });
});

describe("limits", () => {
  test("maxDiskWrite allows just that much in each run, and is named", () => {
    const fs = openWorkspace({ outputDir: tempFolder({ a: "" }), maxDiskWrite: 1 });
    fs.write("a", "x".repeat(MB));
    expect(errnoFrom(() => fs.write("a", "x", { append: true }))).toBe("EDQUOT");
    expect(fs.view.refusal).toMatchObject({ code: "limit", details: { setting: "maxDiskWrite" } });
    expect(fs.view.refusal?.message).toContain('1 MB (the "maxDiskWrite" setting)');
    fs.view.takeChanges();
    expect(fs.view.refusal).toBeUndefined();
    expect(errnoFrom(() => fs.write("a", "x", { append: true }))).toBe("ok");
  });

  test("holes count", () => {
    const fs = openWorkspace({ maxDiskWrite: 1 });
    const handle = fs.send("open", { path: "a", write: true, create: true });
    expect(errnoFrom(() => fs.send("write", { handle, position: 2 ** 40 }, "x"))).toBe("EDQUOT");
    expect(errnoFrom(() => fs.send("set_open", { handle, size: 2 ** 40 }))).toBe("EDQUOT");
    expect(errnoFrom(() => fs.send("set", { path: "a", size: 2 ** 40 }))).toBe("EDQUOT");
    expect(fs.send("stat", { path: "a" }).size).toBe(0);
  });

  test("empty files and folders count", () => {
    const fs = openWorkspace({ maxDiskWrite: 0.1 });
    for (let n = 0; n < 100; n++) errnoFrom(() => (n % 2 ? fs.write(`f${n}`, "") : fs.mkdir(`d${n}`)));
    expect(fs.names(".")).toHaveLength(Math.floor((0.1 * MB) / FIXED_LIMITS.diskEntryBytes));
  });

  test("an overlay's copies count", () => {
    const fs = openWorkspace({
      ...mounted(tempFolder({ "d/big": "x".repeat(2 * MB) }), "overlay"),
      maxDiskWrite: 1,
    });
    expect(errnoFrom(() => fs.write("/mnt/m/d/big", "x", { append: true }))).toBe("EDQUOT");
    expect(errnoFrom(() => fs.rename("/mnt/m/d", "/mnt/m/e"))).toBe("EDQUOT");
  });

  test("a write that got no reply fails the next one that does, and nothing is written after it", () => {
    const fs = openWorkspace({ maxDiskWrite: 1 });
    const handle = fs.send("open", { path: "a", write: true, create: true });
    fs.send("write_later", { handle, position: 2 * MB }, "x");
    fs.send("write_later", { handle, position: 0 }, "x");
    expect(errnoFrom(() => fs.send("close", { handle }))).toBe("EDQUOT");
    expect(fs.read("a")).toBe("");
  });

  test("open files are bounded", () => {
    const fs = openWorkspace({ outputDir: tempFolder({ a: "" }) });
    const handles = Array.from({ length: FIXED_LIMITS.openFiles }, () => fs.send("open", { path: "a" }));
    expect(errnoFrom(() => fs.read("a"))).toBe("EMFILE");
    fs.send("close", { handle: handles[0] });
    expect(fs.read("a")).toBe("");
  });

  test("depth is bounded, also for a move", () => {
    const fs = openWorkspace();
    let path = "/workspace";
    for (let depth = 1; depth < FIXED_LIMITS.pathDepth; depth++) fs.mkdir((path += "/d"));
    expect(errnoFrom(() => fs.mkdir(`${path}/d`))).toBe("ENAMETOOLONG");
    fs.mkdir("e");
    expect(errnoFrom(() => fs.rename("d", "e/d"))).toBe("ENAMETOOLONG");
  });
});

test("names that Windows takes for another file are refused there", () => {
  for (const name of ["..\\up", "a:stream", ".git.", ".git ", "GIT~1", "NUL", "com1.txt"]) {
    expect([name, isPlainName(name, "win32"), isPlainName(name, "linux")]).toEqual([name, false, true]);
  }
  expect(isPlainName("console.txt", "win32")).toBe(true);
});
