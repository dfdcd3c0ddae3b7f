import { spawnSync } from "node:child_process";
import { chmodSync, readdirSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { leaveMark } from "../../../src/platform/lock.ts";
import { pendingChanges } from "../../../src/services/files/overlay/changes.ts";
import { Layers } from "../../../src/services/files/overlay/layers.ts";
import { accept, discard } from "../../../src/services/files/overlay/review.ts";
import { tempFolder } from "../../support/folders.ts";
import { type Client, errnoFrom, mounted, openWorkspace, treeOf } from "./support.ts";

function overlayOn(files: Record<string, string>) {
  const root = tempFolder(files);
  const layers = new Layers(root, undefined);
  return {
    root,
    layers,
    home: dirname(layers.copyPath("")),
    fs: openWorkspace(mounted(root, "overlay")),
    real: () => treeOf(openWorkspace(mounted(root, "ro"))),
    pending: () =>
      pendingChanges(layers).map(({ path, kind, conflict }) => `${path} ${conflict ? "conflict" : kind}`),
  };
}

test("an overlay behaves like a plain folder, and accepting it makes the real one so", () => {
  const path = fc
    .array(fc.constantFrom("a", "b", "c"), { minLength: 1, maxLength: 3, size: "xsmall" })
    .chain((names) => fc.integer({ min: 1, max: names.length }).map((depth) => names.slice(0, depth)))
    .map((names) => `/mnt/m/${names.join("/")}`);
  const kind = fc.constantFrom(
    "write",
    "append",
    "open",
    "cut",
    "mkdir",
    "remove",
    "remove",
    "rename",
    "rename",
  );
  const steps = fc.array(fc.tuple(kind, path, path, fc.nat(15)), { minLength: 10, maxLength: 40 });
  const start = { "a/a/a": "1", "a/b": "2", "b/c": "3", c: "4" };

  fc.assert(
    fc.property(steps, (operations) => {
      const { fs, layers, real, pending } = overlayOn(start);
      const plain = openWorkspace(mounted(tempFolder(start), "rw"));
      let accepted = real();
      const settle = () => {
        expect(real()).toEqual(accepted);
        expect(accept(layers).refused).toEqual([]);
        accepted = treeOf(plain);
        expect([real(), pending()]).toEqual([accepted, []]);
      };
      for (const [index, [name, from, to, die]] of operations.entries()) {
        const apply = (client: Client) =>
          errnoFrom(
            {
              write: () => client.write(from, `w${index}`),
              append: () => client.write(from, `+${index}`, { append: true }),
              open: () => client.write(from, "", {}),
              cut: () => client.send("set", { path: from, size: 1 }),
              mkdir: () => client.mkdir(from),
              remove: () => client.remove(from),
              rename: () => client.rename(from, to),
            }[name],
          );
        expect(apply(fs)).toBe(apply(plain));
        expect(treeOf(fs)).toEqual(treeOf(plain));
        if (die === 0) settle();
      }
      settle();
    }),
    { seed: 7, numRuns: 30 },
  );
});

test("an overlay is there for the next gateway, with the host's later edits showing through", () => {
  const { root, fs } = overlayOn({ edited: "old", gone: "old", other: "old" });
  fs.write("/mnt/m/edited");
  fs.remove("/mnt/m/gone");
  writeFileSync(join(root, "other"), "host");
  expect(treeOf(openWorkspace(mounted(root, "overlay")))).toEqual({ edited: "new", other: "host" });
});

test("a file that was opened for writing and left alone still follows the host", () => {
  const { root, fs } = overlayOn({ db: "old" });
  fs.send("close", { handle: fs.send("open", { path: "/mnt/m/db", write: true }) });
  writeFileSync(join(root, "db"), "host");
  expect(fs.read("/mnt/m/db")).toBe("host");
});

test("a write-protected file is refused, and is left as it was", () => {
  const { root, fs, pending } = overlayOn({ locked: "old" });
  chmodSync(join(root, "locked"), 0o444);
  expect([errnoFrom(() => fs.write("/mnt/m/locked")), pending()]).toEqual(["EACCES", []]);
});

test("an overlay of another version is neither used nor overwritten", () => {
  const { root, home, fs } = overlayOn({});
  fs.write("/mnt/m/a");
  writeFileSync(join(home, "overlay.json"), '{"version":2}');
  const later = openWorkspace(mounted(root, "overlay"));
  expect(() => later.write("/mnt/m/b")).toThrow("another version");
  expect(() => discard(new Layers(root, undefined))).toThrow("another version");
  expect(readdirSync(join(home, "files"))).toEqual(["a"]);
});

describe("accepting", () => {
  test("refuses each file that changed underneath, keeps it, and applies the rest", () => {
    const { root, fs, layers, real, pending } = overlayOn({
      edited: "",
      gone: "",
      lost: "",
      touched: "",
      "d/a": "",
    });
    for (const name of ["edited", "lost", "touched", "made"]) fs.write(`/mnt/m/${name}`);
    for (const name of ["gone", "d/a", "d"]) fs.remove(`/mnt/m/${name}`);
    for (const name of ["edited", "gone", "made", "d/added"]) writeFileSync(join(root, name), "host");
    rmSync(join(root, "lost"));
    utimesSync(join(root, "touched"), 1, 1);
    fs.write("/mnt/m/made", "again");

    expect(
      accept(layers)
        .refused.map(({ path }) => path)
        .toSorted(),
    ).toEqual(["d", "edited", "gone", "lost", "made"]);
    expect(real()).toEqual({
      edited: "host",
      gone: "host",
      made: "host",
      touched: "new",
      d: { added: "host" },
    });
    expect(pending()).toEqual([
      "d deleted",
      "edited conflict",
      "gone conflict",
      "lost conflict",
      "made conflict",
    ]);
    expect(fs.read("/mnt/m/edited")).toBe("new");
    discard(layers);
    expect([treeOf(fs), pending()]).toEqual([real(), []]);
  });

  test("keeps a moved file where it was when its new place is refused", () => {
    const { root, fs, layers, real } = overlayOn({ "d/a": "the only copy", gone: "old" });
    fs.rename("/mnt/m/d/a", "/mnt/m/b");
    fs.remove("/mnt/m/gone");
    writeFileSync(join(root, "b"), "host");
    expect(accept(layers).refused).toMatchObject([
      { path: "b" },
      { path: "d/a", reason: expect.stringContaining("moved it to b") },
    ]);
    discard(layers);
    expect(real()).toEqual({ b: "host", d: { a: "the only copy" } });
  });

  test.each<[string, (fs: Client) => void]>([
    ["edited", (fs) => fs.rename("/mnt/m/d/a", "/mnt/m/b")],
    ["moved again", (fs) => (fs.rename("/mnt/m/d", "/mnt/m/e"), fs.rename("/mnt/m/e/a", "/mnt/m/b"))],
    ["replaced by a new file", (fs) => (fs.rename("/mnt/m/d/a", "/mnt/m/b"), fs.write("/mnt/m/d/a"))],
    [
      "replaced by another move",
      (fs) => (fs.rename("/mnt/m/d/a", "/mnt/m/b"), fs.rename("/mnt/m/c", "/mnt/m/d/a")),
    ],
  ])("keeps the source of a file that was moved and %s, when its target conflicts", (_, move) => {
    const { root, fs, layers, real } = overlayOn({ "d/a": "the only copy", c: "other" });
    move(fs);
    fs.write("/mnt/m/b", "edited");
    writeFileSync(join(root, "b"), "host");
    for (let round = 0; round < 2; round++) {
      expect(accept(layers).refused).toContainEqual({
        path: "d/a",
        reason: "the script moved it to b, which was refused",
      });
    }
    discard(layers);
    expect(real()).toMatchObject({ b: "host", c: "other", d: { a: "the only copy" } });
  });

  test("keeps the source of a file that was copied and deleted, when its copy conflicts", () => {
    const { root, fs, layers } = overlayOn({ a: "the only copy" });
    fs.write("/mnt/m/b", "the only copy");
    fs.remove("/mnt/m/a");
    writeFileSync(join(root, "b"), "host");
    expect(accept(layers).done).toEqual([]);
  });

  test("finishes a move once its target is free", () => {
    const { root, fs, layers, real } = overlayOn({ a: "old" });
    fs.rename("/mnt/m/a", "/mnt/m/b");
    fs.write("/mnt/m/b", "edited");
    writeFileSync(join(root, "b"), "host");
    accept(layers);
    rmSync(join(root, "b"));
    expect([accept(layers).refused, real()]).toEqual([[], { b: "edited" }]);
  });

  test("writes through no link that has taken a folder's place", () => {
    const { root, fs, layers } = overlayOn({ "d/a": "" });
    const outside = tempFolder();
    fs.write("/mnt/m/d/new");
    rmSync(join(root, "d"), { recursive: true });
    symlinkSync(outside, join(root, "d"));
    expect(accept(layers).done).toEqual([]);
    expect([readdirSync(outside), fs.read("/mnt/m/d/new")]).toEqual([[], "new"]);
  });

  test("keeps a file's mode", () => {
    const { root, fs, layers } = overlayOn({ "run.sh": "" });
    chmodSync(join(root, "run.sh"), 0o750);
    fs.write("/mnt/m/run.sh");
    accept(layers);
    expect(statSync(join(root, "run.sh")).mode & 0o777).toBe(0o750);
  });

  test("leaves a file that a script has open, whose later writes are kept", () => {
    const { fs, layers, real } = overlayOn({});
    fs.mkdir("/mnt/m/d");
    const handle = fs.send("open", { path: "/mnt/m/d/first", write: true, create: true });
    fs.rename("/mnt/m/d/first", "/mnt/m/d/log");
    for (const decide of [accept, discard]) expect(decide(layers).refused).toMatchObject([{ path: "d/log" }]);
    fs.send("write", { handle, position: 0 }, "late");
    fs.send("close", { handle });
    accept(layers);
    expect(real()).toEqual({ d: { log: "late" } });
  });

  test("keeps writers and other reviews out while it works", async () => {
    const { fs, layers, home } = overlayOn({});
    fs.write("/mnt/m/a");
    layers.locks.review(() => {
      expect(errnoFrom(() => fs.view.files.writeFile("/mnt/m/a", Buffer.from("x")))).toBe("EBUSY");
      expect(errnoFrom(() => accept(layers))).toBe("EBUSY");
    });
    layers.locks.write(() => expect(errnoFrom(() => layers.locks.review(() => {}))).toBe("EBUSY"));

    leaveMark(join(home, "locks", "review"));
    await expect(fs.send("remove", { path: "/mnt/m/a" })).rejects.toMatchObject({
      details: { errno: "EBUSY" },
    });
    expect(fs.view.refusal?.message).toContain("at work on this overlay");
  });

  test("makes a script's write wait without stopping the gateway, and charges it once", async () => {
    const root = tempFolder({ big: "x".repeat(600_000) });
    const fs = openWorkspace({ ...mounted(root, "overlay"), maxDiskWrite: 1 });
    const endReview = leaveMark(join(new Layers(root, undefined).copyPath(""), "../locks/review"));
    const opening = fs.send("open", { path: "/mnt/m/big", write: true });
    endReview();
    expect([await opening, fs.view.refusal]).toEqual([{ result: expect.any(Number) }, undefined]);
  });

  test("is not held up by the locks of a process that died", () => {
    const { fs, layers, home, real } = overlayOn({});
    fs.write("/mnt/m/a");
    const { pid } = spawnSync(process.execPath, ["--version"]);
    const open = `open-${statSync(layers.copyPath("a")).ino}`;
    for (const kind of ["review", "write", open])
      writeFileSync(join(home, "locks", `${kind}.${pid}.0.1`), "");
    accept(layers);
    expect(real()).toEqual({ a: "new" });
  });
});
