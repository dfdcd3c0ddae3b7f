import { expect, test } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { mockServer } from "../../support/servers.ts";

const outputDir = tempFolder({
  "settings.py": "LIMITS = {'rows': 1}\nNAMES = ('a',)\ndef limit(): return LIMITS['rows']\n",
});
const gateway = startGateway({ mock: mockServer() }, { outputDir });
await gateway.execute(`import logging, sqlite3, time
from settings import LIMITS, NAMES, limit
log, quiet = logging.getLogger("job"), logging.getLogger("quiet")
log.setLevel(logging.DEBUG)
quiet.addHandler(logging.NullHandler())
logging.basicConfig()
with open("report.txt", "x", encoding="latin-1") as closed: closed.write("kept")
still_open = open("report.txt")
db = sqlite3.connect(":memory:")
db.row_factory = sqlite3.Row
rows = db.execute("select 1").fetchall()
def count(): return db.execute("select 1")
never_raised = ValueError()
try: 1 / 0
except Exception as error: errors = [error]
clocks, wall = [time.monotonic(), time.perf_counter(), time.process_time()], time.time()`);
await gateway.execute("import os\nos._exit(1)");
const { reply } = await gateway.execute("pass");

const outputOf = async (code: string) => (await gateway.execute(code)).output;

test.each([
  [
    "a logger's level and handlers",
    'gone: the settings of the logger "root", the settings of the logger "job", any state',
  ],
  ["a value that a module has too", "the module or array that it shared its data with: LIMITS."],
  ["an exception's traceback", "came back without their tracebacks: errors."],
  ["an open file", "still_open (an open file cannot be saved)"],
  ["the part that cannot be saved", "rows (the Row in it cannot be saved)"],
  ["a value that cannot be saved", "db (a Connection cannot be saved)"],
])("the first reply names %s", (_title, said) => {
  expect(reply).toContain(said);
});

test("a closed file comes back closed, and its file is not touched", async () => {
  const code = "[closed.closed, closed.name, closed.mode, closed.encoding, open(closed.name).read()]";
  expect(await outputOf(code)).toEqual([true, "report.txt", "x", "latin-1", "kept"]);
});

test("the monotonic clocks have gone on counting", async () => {
  const code =
    "[time.time() - wall, time.monotonic() - clocks[0], time.perf_counter() - clocks[1], time.process_time() - clocks[2]]";
  const [wall, ...monotonic] = (await outputOf(code)) as [number, ...number[]];
  // The wall clock is read in whole milliseconds.
  expect(Math.min(...monotonic)).toBeGreaterThan(wall - 0.01);
});

test.each([
  ["len(rows)", "rows was lost with an earlier sandbox (the Row in it cannot be saved). Define it again."],
  ["count()", "count was lost with an earlier sandbox (it uses db). Define it again."],
])("a later %s is told why the name is gone", async (code, said) => {
  expect((await gateway.execute(code)).notes).toContain(said);
});

test("a retry in the same sandbox names what keeps the failed try's changes, and calls nothing gone", async () => {
  await gateway.execute("log.setLevel(logging.INFO)\nnumbers = (n for n in range(9))\nbroken = True");
  const code = "await mock.set(v=1)\ntaken = next(numbers)\nassert not broken\n[taken, log.level]";
  const { id } = await gateway.execute(code);
  await gateway.execute("broken = False");
  const { output, reply } = await gateway.execute(code, { resume: id });
  expect(output).toEqual([1, 20]);
  expect(reply).toContain("any changes that an earlier try made: numbers (a generator cannot be saved).");
  expect(reply).not.toMatch(/did not come back|are gone/);
});
