// Random scripts against a small API, with and without a plan.
import { json } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { PlannedWrite } from "../../../src/index.ts";
import { description, inFile } from "../../sources/api/stage.ts";
import { sendJson, serve } from "../../sources/mcp/web.ts";
import { startGateway } from "../../support/gateway.ts";

const IDS = [1, 2, 3, 4, 5];
const OUTSIDE = "edited outside";

const shop = { items: [] as any[], notes: [] as string[], received: [] as any[] };

function reset() {
  const items = IDS.map((id) => ({ id, name: `item ${id}`, state: id % 2 ? "open" : "shut", twin: 0 }));
  Object.assign(shop, { items, notes: [], received: [] });
}

const { origin } = await serve(async (request, response) => {
  const url = new URL(request.url!, "http://shop");
  const [, kind, id, action] = url.pathname.split("/");
  const item = shop.items.find((each) => each.id === Number(id));
  if (request.method === "GET" && id) return sendJson(response, item ? 200 : 404, item ?? {});
  if (request.method === "GET") {
    const offset = Number(url.searchParams.get("offset"));
    const open = shop.items.filter(({ state }) => state === "open");
    return sendJson(response, 200, open.slice(offset, offset + 2));
  }
  const body: any = await json(request);
  const tool = action ?? (id ? "update_item" : kind === "items" ? "create_item" : kind);
  shop.received.push({
    tool: `api.${tool}`,
    arguments: { ...(id && { id: Number(id) }), ...body },
    was: { ...item },
  });
  if (tool === "bad") return sendJson(response, 422, { message: "refused" });
  if (tool === "note") return sendJson(response, 200, { count: shop.notes.push(body.text) });
  if (tool === "create_item") {
    shop.items.push({ id: shop.items.length + 1, state: "new", twin: 0, ...body });
    return sendJson(response, 201, shop.items.at(-1));
  }
  if (tool === "pair_item") shop.items.find((each) => each.id === body.other).twin = item.id;
  sendJson(response, 200, tool === "pair_item" ? item : Object.assign(item, body));
});

function operation(operationId: string, parameters: object[], fields?: object, required: string[] = []) {
  const schema = { type: "object", properties: fields, required };
  const requestBody = fields && { required: true, content: { "application/json": { schema } } };
  return { operationId, parameters, requestBody, responses: { 200: { description: "" } } };
}
const [text, integer] = [{ type: "string" }, { type: "integer" }];
const byId = [{ name: "id", in: "path", required: true, schema: integer }];
const paths = {
  "/items": {
    get: operation("list_items", [{ name: "offset", in: "query", schema: integer }]),
    post: operation("create_item", [], { name: text }, ["name"]),
  },
  "/items/{id}": {
    get: operation("get_item", byId),
    patch: operation("update_item", byId, { name: text, state: text }),
  },
  "/items/{id}/pair_item": { post: operation("pair_item", byId, { other: integer }, ["other"]) },
  "/note": { post: operation("note", [], { text }, ["text"]) },
  "/bad": { post: operation("bad", [], { text }, ["text"]) },
};
// Calls that run side by side would reach the server in any order.
const api = { openapi: inFile(description(paths)), baseUrl: origin, parallel: false };
const gateway = startGateway({}, { apis: { api } });

const id = fc.constantFrom(...IDS);
const ids = fc.array(id, { minLength: 1, maxLength: 4 }).map((each) => JSON.stringify(each));
const change = fc.constantFrom(
  'await api.update_item(id=i.id, name=i.name + "!")',
  'await api.update_item(id=i.id, state="shut")',
  'await api.update_item(id=i.id, name=i.name, state="open")',
  'i.state == "open" and await api.update_item(id=i.id, name=f"{i.name} of {i.twin}")',
  "await api.pair_item(id=i.id, other=i.id % 5 + 1)",
  'await api.note(text=f"saw {i.name}")',
  "seen.append(i.name)",
);
const changes = fc.array(change, { minLength: 1, maxLength: 2 }).map((each) => each.join("; "));
const simple = fc.oneof(
  fc.tuple(ids, changes).map(([each, body]) => `for k in ${each}: i = await api.get_item(id=k); ${body}`),
  changes.map((body) => `async for i in codemode.paginate(api.list_items): ${body}`),
  fc
    .tuple(fc.uniqueArray(id, { maxLength: 4 }), fc.constantFrom("open", "shut"))
    .map(([each, state]) => `await asyncio.gather(*[set_state(k, "${state}") for k in [${each.join()}]])`),
  fc.constantFrom(
    'made = await api.create_item(name="fresh"); await api.update_item(id=made.id, name=f"made {made.id}")',
    'made = await api.create_item(name="fresh"); await api.note(text=f"about {made.id}"); print(made.name)',
    'seen += [type(r).__name__ for r in await asyncio.gather(api.note(text="a"), api.bad(text="b"), api.note(text="c"), return_exceptions=True)]',
  ),
  id.map((k) => `seen.append(dict(await api.get_item(id=${k})))`),
);
const block = fc.oneof(
  { weight: 4, arbitrary: simple },
  {
    weight: 1,
    arbitrary: fc
      .tuple(simple, simple, fc.constantFrom("pass", 'await api.bad(text="x")', "1 / 0"))
      .map(([body, cleanUp, end]) => `try:\n  ${body}\n  ${end}\nfinally:\n  ${cleanUp}`),
  },
);
const script = fc
  .array(block, { minLength: 1, maxLength: 3 })
  .map((blocks) =>
    [
      "seen = []",
      "async def set_state(k, state): await api.update_item(id=(await api.get_item(id=k)).id, state=state)",
      ...blocks,
      "seen",
    ].join("\n"),
  );

async function outcomeOf(code: string, options: object) {
  reset();
  const { output, stdout, error, reply } = await gateway.execute(code, options);
  return { end: { output, stdout, error: error?.type, items: shop.items, notes: shop.notes }, reply };
}

/** A placeholder stands for any value. */
function asShown({ tool, arguments: args, placeholders = [] }: PlannedWrite) {
  const isOpen = (value: unknown) => placeholders.some((each) => String(value).includes(each));
  const values = Object.entries(args).map(([name, value]) => [
    name,
    isOpen(value) ? expect.anything() : value,
  ]);
  return { tool, arguments: Object.fromEntries(values), was: expect.anything() };
}

test("with all approved, a plan ends as the script does without one, and its old values are true", async () => {
  const property = fc.asyncProperty(script, async (code) => {
    const plain = await outcomeOf(code, {});
    const questions: any[] = [];
    const ask = ({ approval }: any) => (questions.push(approval), { action: "accept" });
    const planned = await outcomeOf(code, { plan: true, ask });
    expect(questions.filter(({ stale }) => stale)).toEqual([]);
    expect(planned.end, planned.reply).toEqual(plain.end);

    const shown: PlannedWrite[] = questions.flatMap(({ plan }) => plan);
    expect(shop.received).toEqual(shown.map(asShown));
    shown.forEach(({ before = {}, label, isUnchanged, arguments: args }, at) => {
      const { was } = shop.received[at];
      expect(was).toMatchObject(isUnchanged ? { ...before, ...args } : before);
      if (label !== undefined) expect(label).toContain(`item ${was.id}`);
    });
  });
  await fc.assert(property, { seed: 26, numRuns: 50 });
});

test("with skipped rows and outside edits, only what was shown and kept is sent, and no edit is overwritten unseen", async () => {
  const reaction = fc.record({
    skips: fc.array(fc.nat(20), { maxLength: 2 }),
    edits: fc.array(id, { maxLength: 2 }),
  });
  const tally = { skipped: 0, pauses: 0 };
  const property = fc.asyncProperty(script, fc.array(reaction, { minLength: 1 }), async (code, reactions) => {
    const stages: PlannedWrite[][] = [];
    const skipped = new Set<PlannedWrite>();
    const skip = (numbers: number[]) => {
      const gone = new Set(numbers);
      for (const write of stages.at(-1)!) {
        if (write.needs?.some((number) => gone.has(number))) gone.add(write.number);
        if (gone.has(write.number)) skipped.add(write);
      }
    };
    const ask = ({ approval: { plan, stale } }: any) => {
      if (stale) {
        tally.pauses++;
        skip(plan.map(({ number }: PlannedWrite) => number));
        return { action: "accept", content: { decision: "skip" } };
      }
      const { skips, edits } = reactions[stages.push(plan) % reactions.length]!;
      for (const edited of edits) shop.items[edited - 1].name = `${OUTSIDE} ${stages.length}`;
      const numbers = [...new Set(skips.map((each) => (each % plan.length) + 1))];
      skip(numbers);
      return { action: "accept", content: { skip: numbers } };
    };
    const { end, reply } = await outcomeOf(code, { plan: true, ask });
    tally.skipped += skipped.size;

    const kept = stages.flat().filter((write) => !skipped.has(write));
    // A script that waits for a skipped write gets an error there, and may end before the rest is sent.
    const due = end.error ? kept.slice(0, shop.received.length) : kept;
    expect(shop.received, reply).toEqual(due.map(asShown));
    due.forEach(({ before }, at) => {
      const { name } = shop.received[at].was;
      if (before?.name !== undefined && name.startsWith(OUTSIDE))
        expect(before.name, reply).toContain(OUTSIDE);
    });
  });
  await fc.assert(property, { seed: 26, numRuns: 50 });
  expect(tally.skipped).toBeGreaterThan(20);
  expect(tally.pauses).toBeGreaterThan(5);
});
