import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { savedCall } from "../../../src/doors/cli/saved-call.ts";
import { auditFile } from "../../../src/ledger/audit/files.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { mockServer } from "../../support/servers.ts";

const TYPED = `"""Close issues that have had no activity."""
from dataclasses import dataclass
from datetime import date
from enum import Enum
from typing import Literal
DAYS = 30
open("/workspace/ran", "w").close()
class Level(Enum):
    LOW = "low"
@dataclass
class Owner:
    name: str
async def main(repo: str, days: int = DAYS, since: date | None = None, level: Level = Level.LOW,
               owner: Owner | None = None, how: Literal["a", "b"] = min("ab")) -> dict:
    return {"seen": [repo, days, since and since.year, level.name, owner and owner.name, how]}`;
const root = tempFolder({
  "scripts/stale.py": TYPED,
  "scripts/windows.py": Buffer.from('\uFEFF"""É"""\r\ndef main():\r\n    return "é"\r\n', "utf16le"),
  "scripts/broken.py": "def main(:\n",
  "scripts/mainless.py": "x = 1\n",
  "scripts/twice.py": "def main(): pass\nmain()\n",
  "scripts/tried.py": "def main(): pass\ndef go(): main()\ntry: go()\nfinally: pass",
  "scripts/deep.py": `x = ${"-".repeat(100_000)}1`,
  "scripts/peek.py": "def main():\n    global mine\n    mine = 2\n    return 'secret' in globals()",
  "scripts/writes.py":
    "async def main(n: int):\n    for v in range(n): made = await mock.set(v=v)\n    return made",
  "scripts/denied.py": "async def main():\n    await mock.stats()",
  "scripts/fails.py": "import sys\ndef main(exits: bool = False):\n    if exits: sys.exit(3)\n    1 / 0",
  "scripts/typed.py": `def main(zip="02134", month: int = 1, part: float = 0, sum: Decimal = 0, sha=None, **more):
    return repr([zip, month, part, sum, sha, more])`,
  "scripts/hidden.py": "def main(): pass",
});
const folder = join(root, "scripts");
symlinkSync(join(folder, "peek.py"), join(folder, "linked.py"));
const outputDir = tempFolder();
const gateway = startGateway(
  { mock: mockServer() },
  {
    scripts: [folder],
    outputDir,
    mounts: { root: { path: root, mode: "rw" } },
    policy: { deny: ["mock.stats", "scripts.hidden"] },
  },
);

// Search waits only briefly for a listing, and the first one starts several sandboxes.
beforeAll(() => gateway.tools());

async function run(code: string, options = {}) {
  const { output, error, reply } = await gateway.execute(code, options);
  expect(error, reply).toBeUndefined();
  return output as any;
}
const replyTo = async (code: string) => (await gateway.execute(code)).reply;

test("a script is found and described without being run", async () => {
  expect(await run('codemode.search("close inactive issues")[0].signature')).toBe(
    'scripts.stale(repo: str, days: int = 30, since: str | None = None, level: Literal["low"] = "low", owner: {"name": str} | None = None, how: Literal["a", "b"] = None) -> dict',
  );
  expect(await run('codemode.describe("scripts.stale")')).toMatch(/no activity[^]*A saved script/);
  expect(existsSync(join(outputDir, "ran"))).toBe(false);
});

test("its arguments are validated from its annotations, and arrive as their types", async () => {
  const call = 'scripts.stale("r", since="2026-01-02", level="low", owner={"name": "Ann"})';
  expect(await run(`[(await ${call}).seen, scripts.windows()]`)).toEqual([
    ["r", 30, 2026, "LOW", "Ann", "a"],
    "é",
  ]);
  expect(await replyTo('await scripts.stale(repo="r", days="7")')).toMatch(
    /Nothing was run[^]*days must be an int/,
  );
  expect(await replyTo('await scripts.stale(repo="r", since="soon")')).toContain(
    "since does not fit its type",
  );
});

test.each([
  ["broken", "line 1: "],
  ["mainless", "no function named main"],
  ["twice", "line 2 calls main"],
  ["tried", "line 3 calls main"],
  ["linked", "it is a link"],
  ["deep", "cannot be used"],
])("the file %s costs only itself", async (name, said) => {
  expect(await replyTo(`await scripts.${name}()`)).toContain(said);
});

test("it has its own globals, and its failures name it", async () => {
  expect(await run("secret = mine = 1\n[await scripts.peek(), mine]")).toEqual([false, 1]);
  expect(await replyTo("await scripts.fails()")).toMatch(/File "scripts.fails", line 4, in main\n +1 \/ 0/);
  expect(await replyTo("await scripts.fails(exits=True)")).toContain("scripts.fails exited: 3");
});

test("an edit is taken up at once", async () => {
  writeFileSync(join(folder, "edited.py"), "def main(): return 1");
  expect(await run("await scripts.edited()")).toBe(1);
  writeFileSync(join(folder, "edited.py"), "def main(n: int): return n");
  expect(await run("await scripts.edited(n=2)")).toBe(2);
});

describe("its calls take the usual path", () => {
  test("policy judges the script and each call", async () => {
    expect(await replyTo("await scripts.denied()")).toContain('the policy denies "mock.stats"');
    expect(await replyTo("await scripts.hidden()")).toContain('the policy denies "scripts.hidden"');
  });

  test("one plan has its writes and the caller's", async () => {
    const plans: any[] = [];
    const ask = ({ approval }: any) => (plans.push(approval.plan), { action: "accept" as const });
    await run("await scripts.writes(n=2)\nawait mock.set(v=9)", { plan: true, ask });
    expect(plans.map((plan) => plan.map((write: any) => write.arguments.v))).toEqual([[0, 1, 9]]);
  });

  test("the audit log has the script's name and hash, also where scripts run side by side", async () => {
    const { id } = await gateway.execute(
      "await asyncio.gather(scripts.writes(n=1), mock.get(), scripts.peek())",
    );
    await expect
      .poll(() => readFileSync(auditFile(1), "utf8"), { timeout: 60_000 })
      .toMatch(new RegExp(`${id}.*"end"`));
    const log = readFileSync(auditFile(1), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const calls = log.filter(({ run: of, event }) => of === id && event === "call");
    expect(Object.fromEntries(calls.map(({ tool, script }) => [tool, script?.name]))).toEqual({
      "scripts.writes": "writes",
      "scripts.peek": "peek",
      "mock.set": "writes",
      "mock.get": undefined,
    });
    expect(calls.find(({ tool }) => tool === "mock.set").script.hash).toMatch(/^[\da-f]{64}$/);
  });
});

describe("codemode.save", () => {
  test("takes along imports, helpers and constants, and the script works at once", async () => {
    await run(
      'import statistics as st\nfrom decimal import Decimal\nimport os.path\nSCALE = 2\nWORD = re.compile("a+")\nunused = 1',
    );
    await run("def scaled(x): return x * SCALE");
    const saved = await run(`
async def typical(values: list[float], depth: int = 0) -> float:
    """The scaled mean."""
    assert WORD.match(os.path.basename("/a")) and Decimal(1)
    return await typical(values, 1) if depth == 0 else scaled(st.mean(values))
[await codemode.save("typical", typical), await scripts.typical(values=[1, 3])]`);
    expect(saved).toEqual([
      "Saved. To run it: await scripts.typical(values: list[float], depth: int = 0)",
      4,
    ]);
    const text = readFileSync(join(folder, "typical.py"), "utf8");
    expect(text).toMatch(
      /^"""The scaled mean."""\n\nfrom decimal import Decimal\nimport os\nimport os.path\nimport re\nimport statistics as st\n/,
    );
    expect(text).not.toContain("unused");
  });

  test("gives what the function gave, with tables of functions, class attributes and exact arguments", async () => {
    const args = "amount=Decimal('12345678901234567.89'), row=await mock.add(1, 2)";
    const [direct, saved] = await run(`
def walk(): return len(TABLE)
TABLE = {"walk": walk}
top = 4
class K:
    top = top
    ways = {"more": lambda n: n + 1}
def pick(n=top, *, memo={}, key=lambda n: n): return K.ways["more"](key(n))
def same(amount: Decimal, row: dict[str, Any]): return [walk(), pick(), len(STEPS), str(amount), row.sum]
STEPS = [same]
await codemode.save("same", same)
[same(${args}), await scripts.same(${args})]`);
    expect(direct).toEqual([1, 5, 1, "12345678901234567.89", 3]);
    expect(saved).toEqual(direct);
  });

  test("takes along the classes and decorators that a file gives again as they are", async () => {
    const code = `import abc, contextlib, enum, typing
from dataclasses import field
TO = "test"
class State(enum.Flag):
    OPEN = 1
    PAID = 2
@dataclass(frozen=True)
class Post:
    to: str = TO
    reply: Post | None = None
    tags: list[str] = field(default_factory=lambda: ["a"])
class Size(typing.NamedTuple):
    n: int = 2
class Args(typing.TypedDict):
    n: int
class Base(abc.ABC):
    word = re.compile("a+")
    @property
    def name(self): return "base"
class Leaf(Base):
    @property
    def name(self): return super().name + "!"
def twice(function):
    @functools.wraps(function)
    def wrapper(): return 2 * function()
    return wrapper
@twice
def one(): return 1
@functools.singledispatch
def kind(x): return "any"
@contextlib.contextmanager
def opened(): yield 3
def parts():
    with opened() as n:
        return [(State.OPEN | State.PAID).value, Post().to, Post().tags, Size().n, Args(n=1), Leaf().name, one(), kind(1), n]
before = parts()
re.purge()
codemode.save("parts", parts)
[before, scripts.parts()]`;
    const { output, error } = await gateway.execute(code, { session: "parts" });
    const expected = [3, "test", ["a"], 2, { n: 1 }, "base!", 2, "any", 3];
    expect([error, output]).toEqual([undefined, [expected, expected]]);
  });

  test("takes along a type alias, and names the settings that stay behind", async () => {
    const code = `type Ids = list[int]
random.seed(1)
def first(ids: Ids): return ids[0]
codemode.save("first", first)
scripts.first([4])`;
    const { output, notes } = await gateway.execute(code, { session: "seeded" });
    expect([output, notes]).toEqual([4, [expect.stringContaining("has changed: random.seed().")]]);
  });

  test.each([
    ["rows = await mock.rows()\ndef f(): return rows", "uses the variable rows"],
    ['token = "".join("ab")\ndef f(): return token', "uses the variable token"],
    ["seen = []\nseen.append(1)\ndef f(): return seen", "uses the variable seen"],
    ["n = 3\ndef f(k=n): return k\nn = 5", "the default for k of f would not be"],
    ["class C: rate = 1\nC.rate = 2\ndef f(): return C.rate", "the attribute rate of C would not be"],
    [
      "@functools.singledispatch\ndef g(x): pass\ng.register(int, str)\ndef f(): return g(1)",
      "Define g again",
    ],
    ["class D: pass\nD.rate = 2\ndef f(): return D.rate", "the attribute rate of D"],
    [
      "class E:\n    def k(self): pass\nE.k = lambda self: 2\ndef f(): return E().k()",
      "the attribute k of E",
    ],
    [
      'TO = "test"\n@dataclass\nclass Post:\n    to: str = TO\nTO = "all"\ndef f(): return Post().to',
      "Define Post again",
    ],
    [
      "DRY = True\nclass Job:\n    def go(self, dry=DRY): return dry\nDRY = False\ndef f(): return Job().go()",
      "the default for dry of the attribute go of Job",
    ],
    ["class Key:\n    def get(self, key=uuid.uuid4()): pass\ndef f(): return Key", "the default for key"],
    ['cols = ["a"]\nRow = namedtuple("Row", cols)\ncols = ["b"]\ndef f(): return Row(1)', "Define Row again"],
    [
      'import enum\nall_ = "A B"\nS = enum.Enum("S", all_)\nall_ = "B A"\ndef f(): return S(1)',
      "members of S",
    ],
    ["@functools.cache\ndef once(): pass\nonce()\ndef f(): return once()", "the cache of once"],
    ["class Sum:\n    first = mock.add(1, 2)\ndef f(): return Sum.first", "calls a tool"],
    ["def f(): return nowhere", "nowhere, which is not defined"],
    ["f = lambda: 1", "defined with `def`"],
    ['f = "x = 1"', "no function named main"],
  ])("refuses what it cannot keep: %s", async (code, said) => {
    expect(await replyTo(`${code}\nawait codemode.save("kept", f)`)).toContain(said);
    expect(existsSync(join(folder, "kept.py"))).toBe(false);
  });

  test("refuses a name that is a path, and is a write under policy", async () => {
    expect(await replyTo('def f(): pass\ncodemode.save("../out", f)')).toContain("its name must be");
    const guarded = startGateway({}, { scripts: [folder], readOnly: true });
    expect((await guarded.execute('def f(): pass\ncodemode.save("kept", f)')).error?.code).toBe("policy");
  });

  test.each([
    'open("/mnt/root/scripts/new.py", "w")',
    'os.rename("/mnt/root/scripts", "/mnt/root/moved")',
    'os.remove("/mnt/root/scripts/peek.py")',
    'os.makedirs("/mnt/root/other/.codemode/scripts")',
  ])("is the only way to write there: %s", async (code) => {
    expect(await replyTo(`import os\n${code}`)).toContain("PermissionError");
  });
});

test("--arg is read by its parameter's type", async () => {
  const pairs = [
    "zip=12345",
    "month=08",
    "part=.5",
    "sum=12345678901234567.89",
    "sha=12e4567",
    "class=[true]",
  ];
  expect(await run(await savedCall(await gateway.gateway, "typed", pairs))).toBe(
    "['12345', 8, 0.5, Decimal('12345678901234567.89'), '12e4567', {'class': [True]}]",
  );
});

test("with no scripts there is no such server, and a server of that name keeps it", async () => {
  const plain = startGateway({ mock: mockServer() }, { scripts: [tempFolder()] });
  expect((await plain.execute("list(codemode.servers)")).output).toEqual(["mock"]);
  const named = startGateway({ scripts: mockServer() }, { scripts: [folder] });
  expect((await named.execute("[(await scripts.add(1, 2)).sum, await scripts_.windows()]")).output).toEqual([
    3,
    "é",
  ]);
});
