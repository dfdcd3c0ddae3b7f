// Windows' file system, imitated where Node meets it.
import * as fs from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { writeFileAtomic } from "../../../src/platform/atomic-file.ts";
import { infoAt, inodeOf, listFolder } from "../../../src/services/files/backend.ts";
import { describe } from "../../../src/services/files/file-system.ts";
import { checkNames } from "../../../src/services/files/guest-paths.ts";
import { tempFolder } from "../../support/folders.ts";

vi.mock("node:fs", async (original) => {
  const real = await original<typeof fs>();
  return {
    ...real,
    readdirSync: vi.fn(real.readdirSync),
    lstatSync: vi.fn(real.lstatSync),
    renameSync: vi.fn(real.renameSync),
  };
});
afterEach(() => void vi.restoreAllMocks());

test("a reparse point that is no link is listed as what it is", () => {
  const folder = tempFolder({ "OneDrive/a.txt": "" });
  fs.symlinkSync("/", join(folder, "junction"));
  const asLinks = ["OneDrive", "junction"].map((name) => ({ name, isSymbolicLink: () => true }));
  vi.mocked(fs.readdirSync).mockReturnValueOnce(asLinks as never);
  expect([...listFolder(folder)]).toEqual([
    ["OneDrive", "folder"],
    ["junction", "link"],
  ]);
});

test("two file ids that are one double stay apart, also for a script", () => {
  const { hostPath, stats } = infoAt(tempFolder())!;
  const seen = [2n ** 60n, 2n ** 60n + 1n].map((ino) => {
    vi.mocked(fs.lstatSync).mockReturnValueOnce({ ino } as never);
    return describe(stats, inodeOf({ hostPath, stats: Object.assign(stats, { ino: Number(ino) }) })).inode;
  });
  expect(seen[1]! - seen[0]!).toBe(1);
});

test.each([
  ["12:30.log", "':' in a name"],
  ["why?", "'?' in a name"],
  ["notes.", "'.' at the end of a name"],
])("the error for %s names the character", (name, message) => {
  expect(() => checkNames(`/workspace/${name}`, "win32")).toThrow(message);
});

test("a rename over a file that is held open is tried again", () => {
  const file = join(tempFolder({ file: "old" }), "file");
  vi.spyOn(process, "platform", "get").mockReturnValue("win32");
  const refuse = () => {
    throw Object.assign(new Error("held"), { errno: -4048, code: "EPERM" });
  };
  vi.mocked(fs.renameSync).mockImplementationOnce(refuse).mockImplementationOnce(refuse);
  writeFileAtomic(file, "new");
  expect(fs.readFileSync(file, "utf8")).toBe("new");
});
