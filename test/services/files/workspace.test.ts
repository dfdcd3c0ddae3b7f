import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadConfig, type LoadOptions } from "../../../src/config/load.ts";
import { userFolders } from "../../../src/platform/paths.ts";
import { makeScratch, scratchPath } from "../../../src/services/files/scratch.ts";
import { tempFolder } from "../../support/folders.ts";
import { clientOf, errnoFrom, mounted, openWorkspace } from "./support.ts";

const privateFolders = join(userFolders().state, "projects");

describe("the default workspace", () => {
  test("is made by its first write, and outlives the gateway", async () => {
    const fs = openWorkspace();
    expect([fs.names("."), fs.send("stat", { path: "/workspace" }).kind]).toEqual([[], "folder"]);
    expect(existsSync(privateFolders)).toBe(false);

    fs.write("a.txt", "kept");
    const [change] = fs.view.takeChanges();
    await fs.workspace.close();
    expect(readFileSync(change!.hostPath, "utf8")).toBe("kept");
    expect(statSync(dirname(change!.hostPath)).mode & 0o077).toBe(0);
  });

  async function openIn(options: LoadOptions, caller?: string) {
    return openWorkspace({}, { projects: (await loadConfig(options)).projects, caller });
  }

  test("is found from anywhere in its project, and from no other project or caller", async () => {
    const cwd = tempFolder({ ".mcp.json": {}, "sub/a": "" });
    (await openIn({ cwd: join(cwd, "sub") })).write("sent.txt");
    expect((await openIn({ cwd })).names(".")).toEqual(["sent.txt"]);
    expect((await openIn({ cwd, profile: "claude-code" })).names(".")).toEqual(["sent.txt"]);
    expect((await openIn({ cwd: "/", files: [join(cwd, ".mcp.json")] })).names(".")).toEqual(["sent.txt"]);
    expect((await openIn({ cwd: tempFolder() })).names(".")).toEqual([]);
    expect((await openIn({ cwd }, "ann")).names(".")).toEqual([]);
  });

  test.each([".", ".."])("is still found after a config is added in %s", async (folder) => {
    const cwd = join(tempFolder({ "sub/a": "" }), "sub");
    (await openIn({ cwd })).write("sent.txt");
    writeFileSync(join(cwd, folder, ".mcp.json"), "{}");
    expect((await openIn({ cwd })).names(".")).toEqual(["sent.txt"]);
  });

  test("is the profile's where a host opens no project", async () => {
    (await openIn({ cwd: "/", profile: "claude-desktop" })).write("desktop");
    (await openIn({ cwd: "/", profile: "cursor" })).write("cursor");
    expect((await openIn({ cwd: tempFolder(), profile: "claude-desktop" })).names(".")).toEqual(["desktop"]);
    expect((await openIn({ cwd: homedir(), profile: "cursor" })).names(".")).toEqual(["cursor"]);
  });

  test("is writable though our state is protected, but takes no config", () => {
    const fs = openWorkspace({}, { protectedPaths: () => Object.values(userFolders()) });
    expect([errnoFrom(() => fs.write("a")), errnoFrom(() => fs.write(".mcp.json"))]).toEqual([
      "ok",
      "EACCES",
    ]);
  });
});

test("copies that a killed gateway left are removed, and a living one's stay", async () => {
  const living = scratchPath();
  const named = (pid: number) => living.replace(`.${process.pid}.`, `.${pid}.`);
  const [left, other] = [named(spawnSync(process.execPath, ["-v"]).pid), named(process.ppid)];
  for (const folder of [living, left, other]) mkdirSync(folder, { recursive: true });
  makeScratch(scratchPath());
  await expect.poll(() => existsSync(left)).toBe(false);
  expect(existsSync(living)).toBe(true);
  expect(existsSync(other)).toBe(true);
});

describe("changes", () => {
  test("are those of the run, and no others", () => {
    const outputDir = tempFolder({ edited: "1", gone: "1", read: "1", opened: "1", "d/moved": "1" });
    const fs = openWorkspace({ outputDir });
    fs.write("made", "abc");
    fs.write("edited", "23", { append: true });
    fs.remove("gone");
    fs.read("read");
    fs.send("open", { path: "opened", write: true });
    fs.write("scratch");
    fs.remove("scratch");
    fs.rename("d", "e");
    const change = (name: string, kind: string, bytes: number) => ({
      path: `/workspace/${name}`,
      hostPath: join(outputDir, name),
      kind,
      bytes,
      pending: false,
    });
    expect(fs.view.takeChanges()).toEqual([
      change("made", "created", 3),
      change("edited", "modified", 3),
      change("gone", "deleted", 0),
      change("d/moved", "deleted", 0),
      change("e/moved", "created", 1),
    ]);
    expect(fs.view.takeChanges()).toEqual([]);
  });

  test("follow a file that stays open across a rename and into the next run", () => {
    const fs = openWorkspace();
    const handle = fs.send("open", { path: "a", write: true, create: true });
    fs.rename("a", "b");
    fs.view.takeChanges();
    fs.send("write", { handle, position: 0 }, "x");
    expect(fs.view.takeChanges()).toMatchObject([{ path: "/workspace/b", kind: "modified" }]);
  });

  test("in an overlay are pending, and name the overlay's copy", () => {
    const fs = openWorkspace(mounted(tempFolder({ a: "old" }), "overlay"));
    fs.write("/mnt/m/a", "new");
    const [change] = fs.view.takeChanges();
    expect(change).toMatchObject({ path: "/mnt/m/a", kind: "modified", pending: true });
    expect(readFileSync(change!.hostPath, "utf8")).toBe("new");
  });
});

describe("uploads", () => {
  test("take host files and contents, and keep files of one name apart", async () => {
    const root = tempFolder({ "x/a.csv": "1", "y/a.csv": "2", "b.csv": "3" });
    const fs = openWorkspace({ files: [join(root, "x/a.csv"), join(root, "y/a.csv")] });
    expect(await fs.workspace.upload([join(root, "b.csv")])).toEqual(["/mnt/files/b.csv"]);
    await fs.workspace.upload({ "c.txt": "4" });
    const contents = fs.names("/mnt/files").map((name) => [name, fs.read(`/mnt/files/${name}`)]);
    expect(Object.fromEntries(contents)).toEqual({
      "a.csv": "1",
      "a-2.csv": "2",
      "b.csv": "3",
      "c.txt": "4",
    });
  });

  test("refuse a missing file and a name with a folder", async () => {
    const { workspace } = openWorkspace();
    await expect(workspace.upload([join(tempFolder(), "absent")])).rejects.toThrow(/Cannot upload .*absent/);
    await expect(workspace.upload({ "../up": "" })).rejects.toThrow("with no folder");
  });
});

test("callers share neither workspace nor overlay, whatever their names", () => {
  const root = tempFolder();
  const settings = { ...mounted(root, "overlay"), outputDir: join(root, "out") };
  const names = ["ci", "CI", "../ci", "", "\uD800", "\uD801", "x".repeat(1000)];
  const callers = names.map((caller) => openWorkspace(settings, { caller }));
  for (const [index, fs] of callers.entries()) {
    fs.write(`${index}`);
    fs.write(`/mnt/m/${index}`);
  }
  for (const [index, fs] of callers.entries()) {
    expect([fs.names("."), fs.names("/mnt/m")]).toEqual([[`${index}`], [`${index}`, "out"]]);
    expect(errnoFrom(() => fs.names("/mnt/m/out/callers"))).toBe("EACCES");
  }
  expect(readdirSync(root)).toEqual(["out"]);
  expect(readdirSync(join(settings.outputDir, "callers"))).toHaveLength(names.length);
});

describe("a narrowed view", () => {
  test("reaches only what was granted", () => {
    const fs = openWorkspace(mounted(tempFolder({ a: "" }), "rw"));
    const extraFolders = { "/tool": tempFolder({ "tools.py": "code" }) };
    const reader = clientOf(fs.view.narrow({ write: false, read: true, extraFolders }));
    const importer = clientOf(fs.view.narrow({ write: false, read: false, extraFolders }));
    expect(importer.view.folders).toEqual(["/tool"]);
    expect(reader.read("/tool/tools.py")).toBe("code");
    expect(errnoFrom(() => reader.write("a"))).toBe("EROFS");
    expect(errnoFrom(() => importer.read("/mnt/m/a"))).toBe("EACCES");
    expect(errnoFrom(() => fs.read("/tool/tools.py"))).toBe("EACCES");
    const writer = clientOf(fs.view.narrow({ write: true, read: true, extraFolders }));
    expect(errnoFrom(() => writer.write("/tool/new"))).toBe("EROFS");
  });

  test("serves a tool's code from beside the user's config", () => {
    const { config } = userFolders();
    mkdirSync(join(config, "tools"), { recursive: true });
    const view = openWorkspace().view.narrow({
      write: false,
      read: true,
      extraFolders: { "/tool": config },
    });
    expect(clientOf(view).names("/tool")).toEqual(["tools"]);
  });

  test("writes on the calling run's account", () => {
    const fs = openWorkspace({ maxDiskWrite: 1 });
    const worker = clientOf(fs.view.narrow({ write: true, read: true }));
    worker.write("a", "x".repeat(600_000));
    worker.view.close();
    expect(errnoFrom(() => fs.write("a", "x".repeat(600_000), { append: true }))).toBe("EDQUOT");
    expect(fs.view.takeChanges()).toMatchObject([
      { hostPath: join(fs.view.hostPath(), "a"), kind: "created" },
    ]);
  });
});
