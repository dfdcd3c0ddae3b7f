// The upstream that every contender calls. An argument adds that many more tools, and WRITES makes them writes.
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "./serve.mjs";

/** Each row is 100 bytes as JSON, with its comma. */
const ROWS_PER_MB = 10_000;
const tables = new Map();

/** @type {(megabytes: number) => string} */
function table(megabytes) {
  const rows = Array.from({ length: megabytes * ROWS_PER_MB }, (_, at) => ({
    id: 1_000_000 + at,
    amount: at % 10,
    note: `row ${at} `.padEnd(64, "x"),
  }));
  return JSON.stringify({ rows });
}

const handlers = {
  add: ({ n }) => JSON.stringify({ value: n + 1 }),
  wait: ({ n }) => sleep(n, '{"value":1}'),
  table: ({ n }) => tables.get(n) ?? tables.set(n, table(n)).get(n),
};
const VERBS = ["list", "create", "update", "delete", "search", "export", "merge"];
const NOUNS = [
  "invoice",
  "ticket",
  "branch",
  "contact",
  "report",
  "channel",
  "event",
  "label",
  "folder",
  "plan",
  "note",
];
const more = Array.from({ length: Number(process.argv[2] ?? 0) }, (_, at) =>
  [VERBS[at % VERBS.length], NOUNS[at % NOUNS.length], at].join("_"),
);

serve(
  [...Object.keys(handlers), ...more].map((name) => ({
    name,
    description: `The ${name.replaceAll("_", " ")} tool of the benchmark.`,
    inputSchema: { type: "object", properties: { n: { type: "integer" } }, required: ["n"] },
    annotations: { readOnlyHint: !process.env.WRITES },
  })),
  (name, args) => (handlers[name] ?? handlers.add)(args),
);
