import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { mockServer } from "../../support/servers.ts";

const outputDir = tempFolder({ "helpers.py": "def one(): return 1\n" });
const gateway = startGateway({ mock: mockServer() }, { scripts: [tempFolder()], outputDir });

const saving = async (code: string) => (await gateway.execute(`${code}\ncodemode.save("kept", f)`)).reply;

test("takes along what scripts commonly set up above their functions", async () => {
  const { output, error } = await gateway.execute(`import asyncio, functools, logging, typing
log = logging.getLogger("job")
gate = asyncio.Semaphore(1)
add_one = functools.partial(mock.add, b=1)
Row = dict[str, typing.Any]
COLUMNS = "sum size".split()
MISSING = object()
async def step(n, mark=MISSING) -> Row:
    async with gate:
        log.debug("step")
        return {COLUMNS[0]: (await add_one(a=n)).sum, "marked": mark is not MISSING}
async def steps(): return await asyncio.gather(step(1), step(2))
direct = await steps()
codemode.save("steps", steps)
[direct, await scripts.steps()]`);
  const expected = [2, 3].map((sum) => ({ sum, marked: false }));
  expect([error, output]).toEqual([undefined, [expected, expected]]);
});

test.each([
  ["found = await mock.add(1, 2)\nTOTAL = found.sum\ndef f(): return TOTAL", "uses the variable found"],
  ["n = 3\nn = (await mock.add(1, 2)).sum\ndef f(): return n", "uses the variable n,"],
  ['text = " a"\ntext = text.strip()\ndef f(): return text', "uses the variable text,"],
  ["held = asyncio.Semaphore(2)\nawait held.acquire()\ndef f(): return held", "uses the variable held,"],
  ["from helpers import one\ndef f(): return one()", "one, which comes from your own module helpers"],
  ["import helpers as h\ndef f(): return h.one()", "h, which comes from your own module helpers"],
])("refuses %s", async (code, said) => {
  expect(await saving(`import asyncio\n${code}`)).toContain(said);
});

test("its trial run does not write a file again, and later writes work", async () => {
  const reply = await saving(`def noted(function):
    with open("log.txt", "a") as log: log.write("defined;")
    return function
@noted
def f(): pass`);
  expect(reply).toContain("one of its definitions changes log.txt. Do that inside the function.");
  await gateway.execute('with open("log.txt", "a") as log: log.write("later")');
  expect(readFileSync(join(outputDir, "log.txt"), "utf8")).toBe("defined;later");
});

test("its trial run removes no file", async () => {
  const reply = await saving(`import pathlib
class Fresh: pathlib.Path("result.txt").unlink(missing_ok=True)
pathlib.Path("result.txt").write_text("made")
def f(): return Fresh`);
  expect(reply).toContain("one of its definitions changes result.txt");
  expect(readdirSync(outputDir)).toContain("result.txt");
});
