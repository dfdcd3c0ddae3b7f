import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { planOf } from "../../../src/core/plan.ts";
import type { Question } from "../../../src/index.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { serverWithTools } from "../../support/servers.ts";

const inputSchema = { type: "object", additionalProperties: true };
const outputDir = tempFolder();
const gateway = startGateway({ echo: serverWithTools([{ name: "make", inputSchema }]) }, { outputDir });

async function run(code: string, plan = true) {
  const sizes: number[] = [];
  const ask = (question: Question) => (sizes.push(planOf(question)!.length), { action: "accept" as const });
  const { output, stdout, error } = await gateway.execute(code, { plan, ask });
  return { sizes, outcome: { output, stdout, error: error?.message } };
}

/** None of this is rewritten. All of it tells a placeholder of None from None. */
const EARLIER = `import asyncio, bisect, collections, functools, heapq, io, logging, random, string, types
import helper
def kinds(items): return [type(item).__name__ for item in items]
class Box:
    shared = []
    def __init__(self, items): self.items_ = items
    def method(self): return kinds(self.items_)
    @property
    def seen(self): return kinds(self.items_)
    @property
    def of_global(self): return alias is None
    @classmethod
    def of_class(cls): return kinds(cls.shared)
    def __add__(self, other): return kinds(other)
    def __getitem__(self, key): return kinds(self.items_)
    def __iter__(self): return iter(kinds(self.items_))
    def __len__(self): return sum(item is None for item in self.items_)
    def __call__(self): return kinds(self.items_)
    def __format__(self, spec): return str(kinds(self.items_))
    def __repr__(self): return str(alias is None)
    def __enter__(self): return kinds(self.items_)
    def __exit__(self, *error): pass
class Seen:
    def __get__(self, owner, kind): return kinds(owner.items_)
class Described(Box): described = Seen()
def closure(items): return lambda: kinds(items)
def watch(items):
    while True: yield kinds(items)
def of_globals(): return kinds(globals()["held"])
def after(callback, items): callback(); return kinds(items)
def first(items): return items[0]
def add_list(state): state["new"] = []
async def gathered(calls): return kinds(await asyncio.gather(*calls))`;

beforeAll(async () => {
  writeFileSync(
    join(outputDir, "helper.py"),
    "kept = []\ndef keep(items):\n    global kept\n    kept = items\ndef look(): return [item is None for item in kept]\n",
  );
  expect((await run(EARLIER, false)).outcome.error).toBeUndefined();
});

describe("code that is not rewritten", () => {
  // All of these are made before `held` gets a placeholder. It is long, so that a search remembers it.
  const SETUP = `held = list(range(40)); state = {"held": held, "a": 1}; alias = 0; Box.shared = held
box, recall, watcher, method = Described(held), closure(held), watch(held), Box(held).method
dump, lazy = functools.partial(json.dumps, state), collections.defaultdict(functools.partial(json.dumps, state))
chain, template, space = collections.ChainMap(state), string.Template("$a $held"), types.SimpleNamespace(held=held)
log = logging.Logger("log"); log.addHandler(logging.StreamHandler(logged := io.StringIO()))
helper.keep(held); out = []; first_write = await echo.make(n=0)
async def mine(): return (await echo.make(v=None)).v`;
  const NEW = "(await echo.make(v=None)).v";
  const STORES = [
    `held.append(${NEW})`,
    `held.extend([${NEW}])`,
    `held[0] = ${NEW}`,
    `held[1:2] = [${NEW}]`,
    `held += [${NEW}]`,
    `state["held"] += [${NEW}]`,
    `box.items_ += [${NEW}]`,
    `for held[2] in [${NEW}]: pass`,
    `held.insert(0, ${NEW})`,
    `functools.partial(held.append)(${NEW})`,
    `held.append([(${NEW}, 1)])`,
    `state["a"] = ${NEW}`,
    `add_list(state); state["new"].append(${NEW})`,
    `state["d"] = collections.defaultdict(lambda: echo.make(v=None).v); dump(); state["d"][1]`,
    `r = await echo.make(v=[]); held.append(r); r.v.append(${NEW})`,
    `alias = ${NEW}`,
  ];
  const LOOKS = [
    "box.method()",
    "method()",
    "box.seen",
    "box.described",
    "box.of_global",
    "Box.of_class()",
    "box + held",
    "box[0]",
    "[*box]",
    "len(box)",
    "box()",
    "f'{box}'",
    "recall()",
    "next(watcher)",
    "of_globals()",
    "helper.look()",
    "dump()",
    "lazy[len(lazy)]",
    "json.dumps(chain, default=dict)",
    "json.dumps(space, default=vars)",
    "template.substitute(state)",
    "'{a} {held[0]!r:>6}'.format_map(state)",
    "[log.error('%(a)r %(held)s', state), logged.getvalue()]",
    "json.dumps({key: globals()[key] for key in ['alias', 'held']})",
    "after(lambda: held.append(echo.make(v=None).v), held)",
    "await gathered([mine(), mine()])",
    "codemode.calls[-1].result",
  ];

  async function expectSame(lines: string[]): Promise<void> {
    const code = [SETUP, ...lines, "out"].join("\n");
    const [plain, planned] = [await run(code, false), await run(code)];
    expect(plain.outcome.error).toBeUndefined();
    expect(planned.outcome).toEqual(plain.outcome);
  }
  const looking = (look: string): string => `out.append(${look})`;

  test.each(LOOKS)("gets real values through %s", (look) =>
    expectSame([looking(look), `alias = ${NEW}; held[0] = state["a"] = ${NEW}`, looking(look)]),
  );

  test.each(STORES)("gets real values after %s, though it had found none before", (store) =>
    expectSame([looking("dump()"), store, looking("dump()")]),
  );

  test.each([
    ["a context manager", `held.append(${NEW})\nwith box as seen: out.append(seen)`],
    ["a sort's key", `held.append(${NEW}); held.sort(key=json.dumps); out += held`],
    [
      "a task that has ended",
      "task = asyncio.create_task(mine()); await task; out += await gathered([task])",
    ],
    [
      "a list that was put into another while no placeholder existed",
      `dump(); inner = [1]; inner.append(${NEW}); dump(); inner.pop(); del first_write
held.insert(0, inner); inner.append(${NEW}); out.append(dump())`,
    ],
    [
      "rows that are searched all at once",
      `rows = [{"tags": [n]} for n in held]; rows[7]["tags"].append(${NEW}); out.append(json.dumps(rows))`,
    ],
    ["the text of the script's value", `alias = ${NEW}; out.append(Box([]))`],
    ["an import of the calls", `${NEW}\nfrom codemode import calls\nout.append(calls[-1].result)`],
    ["the output so far", `print(${NEW}); print(2); out.append(codemode.output)`],
  ])("gets real values through %s", (_what, lines) => expectSame([lines]));

  test("gives the values of a run with no plan, in any order of stores and looks", async () => {
    const line = fc.oneof(fc.constantFrom(...STORES), fc.constantFrom(...LOOKS.map(looking)));
    await fc.assert(fc.asyncProperty(fc.array(line, { minLength: 4, maxLength: 10 }), expectSame), {
      seed: 26,
      numRuns: 25,
    });
  });
});

test("the common loops stay one stage", async () => {
  const { sizes, outcome } = await run(`made, by_id, results, groups, more = [], {}, [], {}, []
counts = collections.Counter(); rows = [{"n": n} for n in range(40)]
for row in rows:
    r = await echo.make(id=row.get("n"), kind=kinds([row["n"]]), text=json.dumps(row))
    made.append(r); by_id[row["n"]] = row["made"] = r; more += [r.id]; more.extend([r.id])
    results.append({"id": r.id}); results.append(dict(id=r.id)); groups.setdefault(0, []).append(r.id)
    counts["made"] += 1; by_id.get(0); random.choice(made); Box([1]).seen
    print(f"made {r.id}")
for n, r in by_id.items(): await echo.make(of=r.id)
[len(made), counts["made"], results[-1]]`);
  expect(sizes).toEqual([80]);
  expect(outcome.output).toEqual([40, 40, { id: 39 }]);
});

describe("the search for placeholders is linear", () => {
  async function workOf(size: number, body: string): Promise<number> {
    const { sizes, outcome } = await run(`from codemode._plans import search
rows = [{"n": n, "tags": [n]} for n in range(${size})]; others = [{"n": n} for n in range(${size})]
numbers = list(range(${size})); by_n = {n: [n] for n in numbers}; heap, grown, made, seen = [], [], [], set()
def all_rows(_): return rows
held = await echo.make(n=0); start = search.work
for n, other in enumerate(others): ${body}
await echo.make(n=1)
search.work - start`);
    expect(outcome.error).toBeUndefined();
    expect(sizes).toEqual([2]);
    return outcome.output as number;
  }

  test.each([
    "random.choice(rows)",
    "bisect.bisect(numbers, n); bisect.bisect(rows, n, key=lambda row: row['n'])",
    "heapq.heappush(heap, (n, [n]))",
    "by_n.get(n); by_n.setdefault(-n, []); numbers.index(0); seen.add(n)",
    "first(rows); first([rows]); Box(rows)",
    "max([1], key=all_rows)",
    "grown.append({'n': [n]}); first(grown)",
    "by_n[n] = {'n': n}; first([by_n])",
    "newest = held.n; first(rows)",
    "made.append({'id': held.n}); first(rows); len(made); random.choice(made)",
    "made += [held.n]; first(rows)",
    "other['made'] = held.n; random.choice(rows); by_n.get(n)",
    "print(f'made {held.n}', n); first(rows)",
  ])("for %s", async (body) => {
    const [small, large] = [await workOf(200, body), await workOf(800, body)];
    expect(large).toBeLessThanOrEqual(5 * small);
  });
});
