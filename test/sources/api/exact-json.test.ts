// JSON keeps its digits and its order of keys between a script and an API.
import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { description, get, inFile, integer, post, query, recordingServer, type Route } from "./stage.ts";

const PYTHON = '{"2025": 1.0, "2024": Decimal("1.10")}';
const JSON_TEXT = '{"2025":1.0,"2024":1.10}';
const ANSWER = '{"2025":1.0,"2024":2}';
const REPR = "{'2025': 1.0, '2024': 2}";

const answering =
  (status: number, json: string): Route =>
  (response) =>
    response.writeHead(status, { "content-type": "application/json" }).end(json);
const server = await recordingServer({
  "/refuse": answering(422, ANSWER),
  "/rate": answering(200, "2.0"),
  "/graphql": answering(200, `{"data":{"totals":${ANSWER}}}`),
});
const number = { type: "number" };
const paths = {
  "/free": post("free", "application/json", { type: "object" }),
  "/fields": post("fields", "application/json", { type: "object", properties: { a: number, b: integer } }),
  "/items/{id}": get("item", [
    { name: "id", in: "path", required: true, schema: integer },
    query("least", number),
    query("by", { type: "object" }, { style: "deepObject" }),
  ]),
  "/refuse": get("refuse"),
  "/rate": get("rate"),
};
const SDL = "scalar JSON type Query { totals(by: JSON, least: Float, first: Int, id: ID): JSON }";
const gateway = startGateway(
  {},
  {
    apis: {
      api: { openapi: inFile(description(paths)), baseUrl: server.origin },
      graph: { graphql: `${server.origin}/graphql`, schema: inFile(SDL, "s.graphql") },
    },
  },
);

async function run(code: string) {
  const { outputText, error, reply } = await gateway.execute(code);
  expect(error, reply).toBeUndefined();
  return outputText;
}

test.each([
  [`api.free(request_body=${PYTHON})`, JSON_TEXT],
  ["api.fields(b=2.0, a=2.0)", '{"b":2,"a":2.0}'],
  [`api.fields(a=1, request_body=${PYTHON})`, `{"a":1,${JSON_TEXT.slice(1)}`],
])("%s sends the body %s", async (code, body) => {
  await run(code);
  expect(String(server.last().body)).toBe(body);
});

test("a query keeps them, and an integer in a path stays one", async () => {
  await run(`api.item(id=6 / 2, least=1.0, by=${PYTHON})`);
  expect(decodeURIComponent(server.last().url)).toBe("/items/3?least=1.0&by[2025]=1.0&by[2024]=1.10");
});

test("a bare number and an error's data keep them", async () => {
  const code = `try: api.refuse()\nexcept codemode.ToolError as error: data = error.data\nrepr([api.rate(), data])`;
  expect(await run(code)).toBe(`[2.0, ${REPR}]`);
});

test("GraphQL's variables and answers keep them, and an Int or an ID gets an integer", async () => {
  const variables = `"variables":{"by":${JSON_TEXT},"least":1.0,"first":5,"id":7}`;
  const given = `by=${PYTHON}, least=1.0, first=5.0, id=7.0`;
  expect(await run(`repr(graph.totals(${given}))`)).toBe(REPR);
  expect(String(server.last().body)).toContain(variables);

  const text =
    "query($by: JSON, $least: Float, $first: Int, $id: ID) { totals(by: $by, least: $least, first: $first, id: $id) }";
  expect(await run(`repr(graph.graphql("${text}", dict(${given})).totals)`)).toBe(REPR);
  expect(String(server.last().body)).toContain(variables);
});
