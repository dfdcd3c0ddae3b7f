// Stops an accept at each of its writes in turn. After the stop no write succeeds, as after a kill.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Layers } from "../../../src/services/files/overlay/layers.ts";
import { accept } from "../../../src/services/files/overlay/review.ts";
import { tempFolder } from "../../support/folders.ts";
import { mounted, openWorkspace, treeOf } from "./support.ts";

const disk = vi.hoisted(() => ({ writesLeft: Infinity }));

vi.mock("node:fs", async (original) => {
  const fs: any = { ...(await original<object>()) };
  for (const name of ["copyFileSync", "mkdirSync", "renameSync", "rmSync", "rmdirSync", "unlinkSync"]) {
    const write = fs[name];
    fs[name] = (...args: unknown[]) => {
      if (--disk.writesLeft < 0) throw new Error("killed");
      return write(...args);
    };
  }
  return fs;
});

test("an interrupted accept loses nothing, and the next one finishes it", () => {
  let stops = 0;
  for (let wasStopped = true; wasStopped; stops++) {
    const root = tempFolder({ edited: "old", "gone/a": "old", toFolder: "old", "toFile/a": "old" });
    const fs = openWorkspace(mounted(root, "overlay"));
    for (const name of ["gone/a", "gone", "toFolder", "toFile/a", "toFile"]) fs.remove(`/mnt/m/${name}`);
    fs.mkdir("/mnt/m/toFolder");
    for (const name of ["edited", "toFolder/a", "toFile"]) fs.write(`/mnt/m/${name}`);
    const wanted = { edited: "new", toFolder: { a: "new" }, toFile: "new" };
    const layers = new Layers(root, undefined);

    disk.writesLeft = stops;
    try {
      accept(layers);
    } catch (error) {
      expect(error).toEqual(new Error("killed"));
    }
    wasStopped = disk.writesLeft < 0;
    disk.writesLeft = Infinity;
    // This process lives on, so its lock would too.
    rmSync(join(layers.copyPath(""), "../locks"), { recursive: true });

    expect(treeOf(fs)).toMatchObject(wanted);
    expect(accept(layers).refused).toEqual([]);
    expect([treeOf(fs), treeOf(openWorkspace(mounted(root, "ro"))), layers.paths()]).toEqual([
      wanted,
      wanted,
      [],
    ]);
  }
  expect(stops).toBeGreaterThan(20);
});
