import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { cliPath, codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";

const outputDir = tempFolder();
const data = tempFolder();
writeFileSync(join(data, "a.txt"), "");
const gateway = startGateway({}, { outputDir, mounts: { data }, maxDiskWrite: 2 });
const IMPORTS = "import fcntl, sqlite3\n";

function session(name: string) {
  const run = (code: string, options = {}) => gateway.execute(IMPORTS + code, { session: name, ...options });
  return {
    run,
    async value(code: string) {
      const { output, error } = await run(code);
      expect(error).toBeUndefined();
      return output;
    },
    failure: async (code: string) => (await run(code)).error?.traceback,
  };
}
const [first, second] = [session("first"), session("second")];

const connect = (name: string) => `db = sqlite3.connect("${name}", timeout=0)\n`;
const create = (name: string) => `${connect(name)}db.execute("create table if not exists t (n)")\n`;
const insert = (n: number) => `db.execute("insert into t values (${n})")\n`;
const ROWS = `[n for n, in db.execute("select n from t")]`;

test("a second writer is refused while the first has not committed, and a reader is not", async () => {
  await first.value(create("a.db") + insert(1));
  expect(await second.value(connect("a.db") + ROWS)).toEqual([]);
  expect(await second.failure(insert(2))).toMatch(/database is locked\n.*Commit or close it/);
  await first.value("db.commit()");
  expect(await second.value(`${insert(2)}db.commit()\n${ROWS}`)).toEqual([1, 2]);
});

test("a database in WAL mode is open in one session at a time", async () => {
  await first.value(`${create("wal.db")}db.execute("pragma journal_mode=wal")\n${insert(1)}db.commit()`);
  expect(await second.failure(connect("wal.db") + insert(2))).toContain("open in WAL mode");
  await first.value("db.close()");
  expect(await second.value(`${connect("wal.db")}${insert(2)}db.commit()\n${ROWS}`)).toEqual([1, 2]);
});

test("two gateway processes that write one database in the project's workspace lose no row", async () => {
  const cwd = tempFolder();
  const code = `import sqlite3
db = sqlite3.connect("count.db", timeout=60, isolation_level="IMMEDIATE")
db.execute("create table if not exists t (n, who)")
def add():
    with db:
        db.execute("insert into t select count(*), ? from t", [who])
who = uuid.uuid4().hex
while db.execute("select count(distinct who) from t").fetchone()[0] < 2:
    add()
    time.sleep(0.02)
for _ in range(20):
    add()
db.execute("select count(*) - count(distinct n), sum(who = ?) > 20 from t", [who]).fetchone()`;
  const ends = await Promise.all(
    [1, 2].map(() => codemode(["run", "--timeout", "110", "-c", `import uuid\n${code}`], { cwd })),
  );
  for (const end of ends) expect(end).toMatchObject({ code: 0, stdout: "[0, 1]\n" });
});

test("a lock holds against another process, until that is killed", async () => {
  const take = `file = open("job.lock", "w")\nfcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)\n`;
  const args = [cliPath, "run", "--output-dir", outputDir, "-c", `${IMPORTS}${take}print(1)\ntime.sleep(99)`];
  const holder = spawn(process.execPath, args, { cwd: tempFolder() });
  onTestFinished(() => void holder.kill("SIGKILL"));
  await once(holder.stdout, "data");
  expect(await first.failure(take)).toContain("BlockingIOError");
  holder.kill("SIGKILL");
  await once(holder, "exit");
  await first.value(`${take}file.close()`);
});

test("flock is shared or exclusive, belongs to the open file, and ends when that is closed", async () => {
  const open = `file = open("b.lock", "w")\n`;
  await first.value(`${open}fcntl.flock(file, fcntl.LOCK_SH)`);
  await second.value(`${open}fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)`);
  const exclusive = "fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)";
  expect(await second.failure(exclusive)).toContain("BlockingIOError");
  await first.value("file.close()");
  await second.value(exclusive);
  expect(await second.failure(`other = file\n${open}${exclusive}`)).toContain("BlockingIOError");
});

test("lockf covers only its bytes, and a part of them can be released", async () => {
  const open = `file = open("c.lock", "w")\n`;
  await first.value(`${open}fcntl.lockf(file, fcntl.LOCK_EX, 4, 1)\nfcntl.lockf(file, fcntl.LOCK_UN, 1, 3)`);
  const code = `${open}
def is_free(at):
    try:
        fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB, 1, at)
    except BlockingIOError:
        return False
    return True
[at for at in range(6) if is_free(at)]`;
  expect(await second.value(code)).toEqual([0, 3, 5]);
});

test("a script waits for a lock until it is free, or until the script is stopped", async () => {
  const take = `file = open("d.lock", "a+")\nprint("waiting")\nfcntl.lockf(file, fcntl.LOCK_EX)\n`;
  await first.value(take);
  expect((await second.run(`kept = 1\n${take}`, { timeout: 1 })).error?.code).toBe("timeout");
  const onOutput = (text: string) =>
    text.includes("waiting") && void first.value(`file.write("first")\nfile.close()`);
  const { output } = await second.run(`${take}file.seek(0)\n[kept, file.read()]`, { onOutput });
  expect(output).toEqual([1, "first"]);
});

test("a plan does not replace a database in which another session has begun to write", async () => {
  await first.value(`${create("plan.db")}db.commit()`);
  const ask = async () => {
    await first.value(insert(1));
    return { action: "accept" };
  };
  const planned = `${connect("plan.db")}${insert(2)}db.commit()\ndb.close()`;
  const { error } = await second.run(planned, { plan: true, ask });
  expect(error?.message).toContain("locked by another session");
  expect(await first.value(`db.commit()\n${connect("plan.db")}${ROWS}`)).toEqual([1]);
});

test("a commit whose last writes fail raises, and leaves the database whole", async () => {
  await first.value(create("full.db"));
  const fill = `with open("filler", "wb") as filler: filler.write(bytes(2 * 2**20 - 60_000))\n`;
  const grow = `db.execute("insert into t values (zeroblob(100000))")\ndb.commit()`;
  expect((await first.run(fill + grow)).error?.traceback).toContain("maxDiskWrite");
  const check = `db.close()\n${connect("full.db")}[db.execute("pragma integrity_check").fetchone()[0], ${ROWS}]`;
  expect(await first.value(check)).toEqual(["ok", []]);
});

test("os.access tells what can be written and run", async () => {
  const code = `Path("own.txt").touch()
{path: [os.access(path, mode) for mode in (os.R_OK, os.W_OK, os.X_OK)]
 for path in (".", "own.txt", "missing", "/mnt/data", "/mnt/data/a.txt")}`;
  expect(await first.value(code)).toEqual({
    ".": [true, true, true],
    "own.txt": [true, true, false],
    missing: [false, false, false],
    "/mnt/data": [true, false, true],
    "/mnt/data/a.txt": [true, false, false],
  });
});
