// Random lists, in every convention, under a loop that deletes and edits their rows.
import fc from "fast-check";
import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { CONVENTIONS, listApi } from "./lists.ts";

const { list, entry } = await listApi();
const gateway = startGateway({}, { apis: { api: entry } });

const LOOPS = {
  for: "for row in pages:\n  got.append(row.id)\n  if act := acts[row.id]: api[act](id=row.id)",
  "async for":
    "async for row in pages:\n  got.append(row.id)\n  if act := acts[row.id]: await api[act](id=row.id)",
  tasks: `tasks = []
async for row in pages:
  got.append(row.id)
  if act := acts[row.id]: tasks.append(asyncio.create_task(api[act](id=row.id)))
await asyncio.gather(*tasks)`,
};

const rowsWithActs = fc.uniqueArray(
  fc.record({
    id: fc.integer({ min: 100, max: 999 }),
    state: fc.constantFrom("open", "open", "open", "closed"),
    act: fc.constantFrom("", "remove", "close", "touch"),
  }),
  { selector: ({ id }) => id, maxLength: 12, size: "max" },
);

test.each(Object.keys(CONVENTIONS))(
  "%s gives each row once, whatever the loop does to them",
  async (name) => {
    const property = fc.asyncProperty(
      rowsWithActs,
      fc.integer({ min: 1, max: 4 }),
      fc.constantFrom(...Object.values(LOOPS)),
      async (rows, size, loop) => {
        Object.assign(list, { rows: rows.map(({ id, state }) => ({ id, state })), size, log: [] });
        const acts = rows.map(({ id, act }) => `${id}: "${act}"`).join(", ");
        const start = `import asyncio\ngot, acts = [], {${acts}}\npages = codemode.paginate(api.${name}, state="open")`;
        const { output, reply } = await gateway.execute(`${start}\n${loop}\ngot`);

        const open = rows.filter(({ state }) => state === "open");
        expect(output, reply).toEqual(open.map(({ id }) => id));
        const writes = open.filter(({ act }) => act).map(({ id, act }) => `${act} ${id}`);
        expect(list.log.filter((line) => !line.startsWith("page")).toSorted()).toEqual(writes.toSorted());
      },
    );
    const seed = Object.keys(CONVENTIONS).indexOf(name);
    await fc.assert(property, {
      seed,
      numRuns: 4,
      examples: [[[], 2, LOOPS.for]],
    });
  },
);
