// The state folder is on a local disk, and the system is made to report it as NFS.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { sqliteFile } from "../../src/ledger/store.ts";
import { tempFolder } from "../support/folders.ts";
import { openSql, runRecord } from "./records.ts";

const disk = vi.hoisted(() => ({ type: 0n }));
const [NFS, CIFS, EXT4] = [0x6969n, 0xff534d42n, 0xef53n];
vi.mock("node:fs", async (original) => ({ ...(await original<object>()), statfsSync: () => disk }));

/** The header's byte 18 is 2 in a file that uses WAL. */
const usesWal = () =>
  readFileSync(sqliteFile())[18] === 2 ||
  readdirSync(dirname(sqliteFile())).some((name) => name.endsWith("-wal"));

describe.skipIf(process.platform !== "linux")("a store", () => {
  beforeEach(() => void vi.stubEnv("XDG_STATE_HOME", tempFolder()));

  test.each([NFS, CIFS])("on a drive of type %s has no WAL, and two gateways share it", async (type) => {
    disk.type = type;
    const stores = [openSql(), openSql()];
    const runs = Array.from({ length: 10 }, () => runRecord());
    await Promise.all(runs.map((run, index) => stores[index % 2]!.runs.save(run, [], "durably")));
    for (const { id } of runs) expect(await stores[0]!.jobs.script(id)).toBe("1 / 0");
    expect(usesWal()).toBe(false);
  });

  test("that had a WAL keeps its runs, and the drive's own server does not bring it back", async () => {
    const run = runRecord();
    disk.type = EXT4;
    await openSql().runs.save(run, []);
    expect(usesWal()).toBe(true);
    for (const type of [NFS, EXT4]) {
      // A copy has no locks, like the files of a gateway that was killed.
      const copy = tempFolder();
      cpSync(process.env.XDG_STATE_HOME!, copy, { recursive: true });
      vi.stubEnv("XDG_STATE_HOME", copy);
      disk.type = type;
      expect(await openSql().jobs.script(run.id)).toBe(run.code);
      expect(usesWal()).toBe(false);
    }
  });
});
