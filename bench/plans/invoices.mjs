// An upstream with as many invoices as a script asks for.
import { serve } from "../speed/serve.mjs";

/** @type {(id: number) => object} */
const invoice = (id) => ({ id, name: `Invoice ${id}`, status: "open" });

/** @type {(name: string, readOnlyHint: boolean, properties: object) => object} */
function tool(name, readOnlyHint, properties) {
  const inputSchema = { type: "object", properties, required: Object.keys(properties).slice(0, 1) };
  return { name, description: name, inputSchema, annotations: { readOnlyHint } };
}

const id = { type: "integer" };
const handlers = {
  list_invoices: ({ count }) => Array.from({ length: count }, (_, at) => invoice(at + 1)),
  get_invoice: (args) => invoice(args.id),
  update_invoice: (args) => ({ ...invoice(args.id), ...args }),
  copy_invoice: (args) => invoice(args.id + 1),
};

serve(
  [
    tool("list_invoices", true, { count: id }),
    tool("get_invoice", true, { id }),
    tool("update_invoice", false, { id, status: { type: "string" } }),
    tool("copy_invoice", false, { id }),
  ],
  (name, args) => JSON.stringify(handlers[name](args)),
);
