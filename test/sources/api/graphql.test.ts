import { buildSchema, graphql } from "graphql";
import { expect, test } from "vitest";
import { parseQuery, rootFieldsOf } from "../../../src/sources/graphql/queries.ts";
import { startGateway } from "../../support/gateway.ts";
import { sendJson } from "../mcp/web.ts";
import { inFile, openApi, recordingServer } from "./stage.ts";

const SDL = `
  type Customer { name: String! }
  type Order { id: ID!, total: Float!, old: Int @deprecated, risky(n: Int!): Int, customer: Customer, broken: Customer }
  type PageInfo { hasNextPage: Boolean!, endCursor: String }
  type OrderConnection { nodes: [Order!]!, pageInfo: PageInfo!, totalCount: Int! }
  type Note { total: String }
  union Hit = Order | Note
  scalar JSON
  enum State { OPEN, PAID }
  input Line { sku: String!, parts: [Line!] }
  input Filter { id: ID, size: Float }
  type Payload { order: Order, query: Query }
  type Query {
    "One order, by its id."
    order(id: ID!): Order
    orders(first: Int = 2, last: Int, after: String, state: State): OrderConnection!
    search: [Hit!]!
    secret: String
    echo(ids: [ID!], filter: Filter, options: JSON = { a: 1 }): String
    hidden: String
  }
  type Mutation { order(line: Line!): Payload, refund(amount: Int!): Boolean }`;
const orderOf = (id: number) => ({
  id,
  total: id * 10,
  customer: { name: "Ann" },
  broken: () => Promise.reject(new Error("No such customer")),
});
const writes: unknown[] = [];
const rootValue = {
  order: ({ id, line }: any) =>
    line ? (writes.push(line), { order: orderOf(9) }) : id === "0" ? null : orderOf(Number(id)),
  orders({ first, after = "0" }: any) {
    const nodes = [1, 2, 3, 4, 5].slice(Number(after), Number(after) + first).map(orderOf);
    return {
      nodes,
      totalCount: 5,
      pageInfo: { hasNextPage: nodes.at(-1)!.id < 5, endCursor: String(nodes.at(-1)!.id) },
    };
  },
  search: () => [{ __typename: "Order", ...orderOf(1) }],
  echo: ({ ids, filter }: any) => [...ids, filter.id].join(),
  refund: ({ amount }: any) => writes.push(amount) > 0,
};
// graphql-js cannot give the default of `options` by introspection. Other servers can.
const schema = buildSchema(SDL.replace(" = { a: 1 }", ""));
const server = await recordingServer({
  async "/graphql"(response, { body }) {
    const { query, variables } = JSON.parse(String(body));
    sendJson(response, 200, await graphql({ schema, rootValue, source: query, variableValues: variables }));
  },
  "/closed": (response) => sendJson(response, 200, { errors: [{ message: "Introspection is off" }] }),
});
const url = `${server.origin}/graphql`;
const gateway = startGateway(
  {},
  {
    apis: {
      shop: { graphql: url, excludeTools: ["hidden"] },
      viewer: { graphql: url, schema: inFile(SDL, "shop.graphql") },
    },
    policy: {
      deny: ["shop.secret", "viewer.@write", { tool: "shop.refund", args: { amount: { minimum: 500 } } }],
    },
  },
);
const output = async (code: string) => {
  const { output: value, error, reply } = await gateway.execute(code);
  expect(error, reply).toBeUndefined();
  return value;
};

test("each root field is a tool with a default selection", async () => {
  expect(await output("[await shop.order(id=7), await viewer.order(0)]")).toEqual([
    { id: "7", total: 70 },
    null,
  ]);
  expect(await output("await shop.orders(first=1)")).toEqual({
    totalCount: 5,
    nodes: [{ id: "1", total: 10 }],
    pageInfo: { hasNextPage: true, endCursor: "1" },
  });
  expect(await output("await shop.search()")).toEqual([{ __typename: "Order", id: "1", total: 10 }]);
  expect(await output('await shop.order_mutation(line={"sku": "a", "parts": [{"sku": "b"}]})')).toEqual({
    order: { id: "9", total: 90 },
  });
  expect(await output('codemode.describe("shop.order")')).toMatch(
    /One order, by its id[^]*customer \(Customer\)[^]*Read-only/,
  );
});

test("select gives more, and a raw query takes variables", async () => {
  expect(await output('await shop.order(id=7, select="total customer { name } # who")')).toEqual({
    total: 70,
    customer: { name: "Ann" },
  });
  const raw = 'viewer.graphql("query($n: Int) { orders(first: $n) { nodes { id } } }", variables={"n": 1})';
  expect(await output(`await ${raw}`)).toEqual({ orders: { nodes: [{ id: "1" }] } });
});

test("a large integer for an ID goes as text, since many servers would round it", async () => {
  const [id, both] = ["2**60 + 1", "1152921504606846977,1152921504606846977"];
  expect(await output(`await shop.echo(ids=[${id}], filter={"id": ${id}, "size": ${id}})`)).toBe(both);
  expect(String(server.last().body)).toContain('"size":1152921504606846977');
  const raw = `"query($n: ID!) { echo(ids: [$n], filter: {id: $n}) }", variables={"n": ${id}}`;
  expect(await output(`(await shop.graphql(${raw})).echo`)).toBe(both);
});

test("rules see a raw query's large integers exactly", () => {
  const parsed = parseQuery(
    "query($n: ID = 9007199254740993) { echo(ids: [9007199254740995], filter: {id: $n}) }",
  );
  expect(rootFieldsOf(parsed, {})).toEqual([
    { field: "echo", args: { ids: [9007199254740995n], filter: { id: 9007199254740993n } } },
  ]);
});

test("paginate does not take the last page of a connection for the whole", async () => {
  const backwards = 'await codemode.paginate(shop.orders, after="3", last=2, select="nodes { id }")';
  expect((await gateway.execute(backwards)).error?.message).toContain("first= in place of last=");
});

test("paginate follows a connection, whatever is selected", async () => {
  expect(await output("[o.total async for o in codemode.paginate(shop.orders)]")).toEqual([
    10, 20, 30, 40, 50,
  ]);
  for (const select of [
    "nodes { id }",
    "{ nodes { id } }",
    "__typename nodes { id }",
    "nodes { id } pageInfo { __typename }",
  ])
    expect(await output(`len(await codemode.paginate(shop.orders, select="${select}"))`), select).toBe(5);
});

test("errors beside partial data raise, with the data", async () => {
  const code =
    'try: await shop.order(id=1, select="id broken { name }")\nexcept codemode.ToolError as e: seen = [e.text, e.data.data]\nseen';
  expect(await output(code)).toEqual(["No such customer", { order: { id: "1", broken: null } }]);
});

test.each([
  ['shop.order(id=1, select="id } secret { ")', "select is not GraphQL"],
  ['shop.order(id=1, select="id } } mutation { refund(amount: 1) #")', "select is not GraphQL"],
  ['shop.order(id=1, select="{ id } mutation { refund(amount: 1) }")', "exactly one"],
  ['shop.order(id=1, select="{ id } secret")', "select is not GraphQL"],
  ['shop.order(id=1, select="totl")', 'Did you mean "total"?'],
  ['shop.orders(state="LOST")', "state"],
  ['shop.graphql("{ nothing }")', "does not fit the schema"],
  [
    'shop.graphql("query($n: Int) { orders(first: $n) { totalCount } }", variables={"n": "x"})',
    "variables does not fit",
  ],
  ['shop.graphql("query A { search { __typename } } mutation B { refund(amount: 1) }")', "exactly one"],
  ['shop.graphql("{ ...F } fragment F on Query { alias: secret }")', 'the policy denies "shop.secret"'],
  ['shop.graphql("{ hidden }")', "which its entry does not offer"],
  ['shop.graphql("mutation($a: Int! = 900) { refund(amount: $a) }")', "the policy denies"],
  ['viewer.graphql("# query\\nmutation { refund(amount: 1) }")', "the policy denies"],
])("%s is refused", async (call, said) => {
  await output("await shop.order(1)");
  const before = server.seen.filter(({ body }) => !body.includes("IntrospectionQuery")).length;
  expect((await gateway.execute(`await ${call}`)).reply).toContain(said);
  expect(server.seen.filter(({ body }) => !body.includes("IntrospectionQuery"))).toHaveLength(before);
});

test("a raw mutation is a write, which a retry does not repeat", async () => {
  writes.length = 0;
  const code = 'await shop.graphql("mutation { refund(amount: 5) }")';
  const { id, reply } = await gateway.execute(`${code}\n1 / 0`);
  expect(reply).toContain("1 write finished");
  await gateway.execute(code, { resume: id });
  expect(writes).toEqual([5]);
});

test.each(["utf8", "utf16le"] as const)(
  "a schema file may be %s with a byte order mark and CRLF",
  async (encoding) => {
    const bytes = Buffer.from('\uFEFF"""\r\nRoot\r\n"""\r\ntype Query {\r\n  "Café" a: Int\r\n}', encoding);
    const { tools } = await (await openApi({ graphql: url, schema: inFile(bytes, "a.graphql") })).load();
    expect(tools[0]).toMatchObject({ name: "a", description: "Café\n\nGives Int." });
  },
);

test("without introspection, the error asks for a schema file", async () => {
  await expect((await openApi({ graphql: `${server.origin}/closed` })).load()).rejects.toThrow(
    /Introspection is off.*"schema"/,
  );
});
