import { expect, test } from "vitest";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { mockServer } from "../support/servers.ts";

// With room for one sandbox, a run in another session ends this one's.
const gateway = startGateway(
  { mock: mockServer() },
  { maxSessions: 1, maxVariablesSize: 1, scripts: [tempFolder()] },
);
let sessions = 0;

async function acrossEviction(before: string, after: string) {
  const session = `s${++sessions}`;
  expect((await gateway.execute(before, { session })).error).toBeUndefined();
  await gateway.execute("1");
  return gateway.execute(after, { session });
}

test("data, imports, functions and classes come back, and shared values stay shared", async () => {
  const before = `import os.path, json as j
from dataclasses import dataclass
from decimal import Decimal
rate = Decimal("1.10")
@dataclass
class Row:
    n: int
    seen = []
    def total(self): return self.n * rate
def fetch(n, cache={}):
    cache[n] = mock.add(a=n, b=1).sum
    return cache
double = lambda n: 2 * n
rows = alias = [Row(2)]
Row.seen.append("x")
fetch(1)
result, server = await mock.add(a=1, b=2), mock
raise SystemExit`;
  const after = `alias.append(1)
[str(rows[0].total()), len(rows), Row.seen, list(fetch(5).values()), double(2), result.sum, (await server.get()).v, j.dumps(os.path.sep)]`;
  const { output, notes, error } = await acrossEviction(before, after);
  expect([error, output, notes]).toEqual([undefined, ["2.20", 2, ["x"], [2, 6], 4, 3, null, '"/"'], []]);
});

test("a definition finds the imported names and the objects that it was made with", async () => {
  const before = `shapes = []
from abc import ABC as Base
from typing import NamedTuple as Record
class Size(Record):
    n: int
UNIT = Size(2)
class Square(Base):
    side = UNIT.n
shapes.append(Square())`;
  const { output, notes } = await acrossEviction(before, "[shapes[0].side, UNIT.n]");
  expect([output, notes]).toEqual([[2, 2], []]);
});

test("what a decorator registered comes back once, and as it was left", async () => {
  const before = `NAMES, HANDLERS = [], {}
def handler(function):
    NAMES.append(function.__name__)
    HANDLERS[function.__name__] = function
    return function
@handler
def kept(): return 1
@handler
def dropped(): pass
del HANDLERS["dropped"]`;
  const { output, notes } = await acrossEviction(before, "[NAMES, list(HANDLERS), HANDLERS['kept'] is kept]");
  expect([output, notes]).toEqual([[["kept", "dropped"], ["kept"], true], []]);
});

test("types come back, and a function that has no source costs only itself", async () => {
  const before = `import functools, typing
plain = eval("lambda: 1")
T = typing.TypeVar("T")
type Ids = list[int]
class Box(typing.Generic[T]):
    ids: Ids
box = Box()`;
  const { output, notes } = await acrossEviction(before, "[type(box).__name__, str(Ids.__value__)]");
  expect([output, notes.at(-1)]).toEqual([
    ["Box", "list[int]"],
    expect.stringMatching(/back: plain \([^()]*\)\.$/),
  ]);
});

test("the reply names what did not come back, and the rest is there", async () => {
  const before = `kept, lazy, big = 1, (n for n in [1]), "x" * 2_000_000
deep = []
for _ in range(100_000): deep = [deep]
def first(): return next(lazy)`;
  const { output, notes } = await acrossEviction(before, "kept");
  expect(output).toBe(1);
  for (const name of ["lazy", "big", "deep", "first"]) expect(notes.join()).toContain(`${name} (`);
  expect(notes.join()).toContain("maxVariablesSize");
});

test("a function from a planned run comes back, and one that came back can be saved", async () => {
  const session = "planned";
  await gateway.execute("STEP = 1\ndef plus(n: int): return mock.add(a=n, b=STEP).sum", {
    session,
    plan: true,
  });
  await gateway.execute("1");
  const { output, notes } = await gateway.execute('codemode.save("plus", plus)\n[plus(1), scripts.plus(2)]', {
    session,
  });
  expect([output, notes]).toEqual([[2, 3], []]);
});

test("restoring calls no tool", async () => {
  const before = "class Logged:\n    first = mock.append(row=1)";
  const { output, notes } = await acrossEviction(before, "[len(await mock.rows()), Logged.__name__]");
  expect([output, notes]).toEqual([[1, "Logged"], []]);
});

test("what a class or a decorator holds comes back as it was left", async () => {
  const before = `import abc, functools
class Tally(abc.ABC):
    _count = 0
    rate = Decimal(1)
    def kind(self): return "old"
    @property
    def twice(self): return 2 * self._count
def new_kind(self): return "new"
def counted(function):
    calls = 0
    @functools.wraps(function)
    def wrapper():
        nonlocal calls
        calls += 1
        return calls
    return wrapper
@counted
def tick(): pass
Point = namedtuple("Point", "x y", defaults=[0])
point = Point(1)
Tally._count, Tally.rate, Tally.kind = 3, Decimal(2), new_kind
tick()`;
  const after = "[Tally().twice, int(Tally.rate), Tally().kind(), tick(), point.x]";
  const { output, notes } = await acrossEviction(before, after);
  expect([output, notes]).toEqual([[6, 2, "new", 2, 1], []]);
});

test("the reply names, once, the settings that a new sandbox does not have", async () => {
  const before = `import json as j
random.seed(1)
j.encoder.FLOAT_REPR = str
decimal.getcontext().prec = 5
os.chdir("/tmp")
own = random.Random()
own.seed(1)`;
  const { notes } = await acrossEviction(before, "1");
  const lost = "the working directory, the decimal context, j.encoder.FLOAT_REPR, random.seed()";
  expect(notes.at(-1)).toContain(`: ${lost}.`);
  await gateway.execute("1");
  expect((await gateway.execute("1", { session: `s${sessions}` })).notes).toEqual([]);
});

test("a run that is cancelled before its variables are back leaves them for the next", async () => {
  const session = "cancelled";
  await gateway.execute(
    "class Slow:\n    def __hash__(self): return time.sleep(0.2) or 1\nkept, slow = 1, {Slow()}",
    { session },
  );
  await gateway.execute("1");
  await gateway.execute("2", { session, signal: AbortSignal.abort() });
  expect((await gateway.execute("[kept, Slow.__name__]", { session })).output).toEqual([1, "Slow"]);
});
