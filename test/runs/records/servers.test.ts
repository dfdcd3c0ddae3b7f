// Names and old values as a user gets them, from real servers and through a whole gateway.

import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import type { PlannedWrite, Question } from "../../../src/index.ts";
import { readAudit } from "../../../src/ledger/audit/reader.ts";
import { sendJson, serve } from "../../sources/mcp/web.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { filesystemServer, memoryServer } from "../../support/servers.ts";

const invoices = [1, 2, 3].map((id) => ({
  id,
  number: `INV-000${id}`,
  customer: "Acme",
  status: "open",
  memo: "Private",
}));
const site = await serve(async (request, response) => {
  const invoice = invoices[Number(request.url!.split("/")[2]) - 1];
  if (request.method === "PATCH") Object.assign(invoice!, await json(request));
  sendJson(response, 200, invoice ?? { items: invoices });
});

const parameters = [{ name: "invoice_id", in: "path", required: true, schema: { type: "integer" } }];
const schema = { type: "object", properties: { status: { type: "string" }, memo: { type: "string" } } };
const requestBody = { content: { "application/json": { schema } } };
const paths = {
  "/invoices": { get: { operationId: "all" } },
  "/invoices/{invoice_id}": {
    parameters,
    get: { operationId: "one" },
    patch: { operationId: "alter", requestBody },
  },
};
const folder = tempFolder({ "api.json": { openapi: "3.1.0", paths }, "note.txt": "old\n" });
const gateway = startGateway(
  { fs: filesystemServer(folder), memory: memoryServer() },
  {
    apis: {
      billing: { openapi: join(folder, "api.json"), baseUrl: site.origin },
    },
    approve: "call",
    policy: { ask: ["billing.alter"] },
  },
);

async function approvalsOf(code: string, { action = "decline", plan = true } = {}) {
  const approvals: any[] = [];
  const ask = ({ approval }: Question) => (approvals.push(approval), { action: action as "accept" });
  await gateway.execute(code, { plan, ask });
  return approvals;
}

test("a plan names each invoice, shows its old values, and marks the write that changes nothing", async () => {
  const [{ plan }] = await approvalsOf(`for i in (await billing.all())["items"]:
    await billing.alter(invoice_id=i.id, status="open" if i.id == 2 else "void")`);
  expect(plan.map(({ label, before, isUnchanged }: PlannedWrite) => [label, before, isUnchanged])).toEqual([
    ["INV-0001, Acme", { status: "open" }, undefined],
    ["INV-0002, Acme", { status: "open" }, true],
    ["INV-0003, Acme", { status: "open" }, undefined],
  ]);
});

test("a single approval has them too, with what the run has sent since the read", async () => {
  const code = `await billing.one(invoice_id=3)
for status in ("paid", "open"): await billing.alter(invoice_id=3, status=status)`;
  expect(await approvalsOf(code, { action: "accept", plan: false })).toMatchObject([
    { identifiedBy: ["invoice_id"], label: "INV-0003, Acme", before: { status: "open" } },
    { before: { status: "paid" } },
  ]);
});

test("the audit file gets no name and no old value", async () => {
  await approvalsOf('await billing.all()\nawait billing.alter(invoice_id=1, memo="Changed")');
  const audit = () => JSON.stringify([...readAudit(() => {})]);
  await expect.poll(audit).toMatch(/"Changed"[^]*declined|declined[^]*"Changed"/);
  expect(audit()).not.toMatch(/Private|INV-0001/);
});

test("a file's old text comes from a read of all of it", async () => {
  const path = JSON.stringify(join(folder, "note.txt"));
  const write = `await fs.write_file(path=${path}, content="old\\n")`;
  const [whole] = await approvalsOf(
    `await fs.read_text_file(path=${path})\nawait fs.get_file_info(path=${path})\n${write}`,
  );
  expect(whole.plan[0]).toMatchObject({ before: { content: "old\n" }, isUnchanged: true });
  const [part] = await approvalsOf(`await fs.read_text_file(path=${path}, head=1)\n${write}`);
  expect(part.plan[0].before).toBeUndefined();
});

test("what is added to an entity, or deletes it, has its name and no old value", async () => {
  await gateway.execute(
    'await memory.create_entities(entities=[dict(name="Ann", entityType="person", observations=["a"])])',
  );
  const [{ plan }] = await approvalsOf(`await memory.read_graph()
await memory.add_observations(observations=[dict(entityName="Ann", contents=["a"])])
await memory.delete_entities(entityNames=["Ann"])`);
  expect(plan.map(({ label, before }: PlannedWrite) => [label, before])).toEqual([
    ["Ann", undefined],
    ["Ann", undefined],
  ]);
});
