// One tool for each root field of a GraphQL schema, and one for a query that the script writes itself.
import { attempt, messageOf } from "../../platform/errors.ts";
import {
  exactJsonIn,
  isObject,
  type Json,
  type JsonObject,
  listOf,
  mapText,
  objectOf,
  stringifyJson,
  withRoundedDecimals,
} from "../../platform/json.ts";
import type { CallContext, Tool, ToolResult } from "../../core/source.ts";
import { clip } from "../../platform/text.ts";
import { factsOf, failureOf, hasFailed, textOf } from "../api/answer.ts";
import type { ApiClient } from "../api/client.ts";
import { standalone } from "../api/definitions.ts";
import type { Offer, Operation } from "../api/dialect.ts";
import type { Graph, RootField } from "./compile.ts";
import { Mutation, type Reading } from "./mutation.ts";
import {
  onlyReads,
  type Parsed,
  parseQuery,
  requireValid,
  requireVariables,
  rootFieldsOf,
  selectionOf,
  withIdsAsText,
} from "./queries.ts";

/** With `field`, the result is that root field's part of the data. */
type Post = (
  request: JsonObject,
  context: CallContext,
  isRead: boolean,
  field?: string,
) => Promise<ToolResult>;

export function offer(graph: Graph, client: ApiClient): Offer {
  const server = client.api.name;
  const post = poster(client, graph);
  const operations = graph.fields.map((root): Operation => {
    const isQuery = root.operation === "query";
    return {
      tool: {
        server,
        name: root.name,
        description: root.doc,
        inputSchema: standalone(root.input, graph.inputs),
        effect: isQuery ? "read" : "destructive",
        parallel: isQuery,
        effectOf:
          isQuery && graph.hasActingQueries
            ? (args) => (selectsAction(root, args) ? "destructive" : "read")
            : undefined,
        check(args) {
          const key = root.selectKey;
          if (key in args) return faultOf(key, () => requireValid(graph, queryOf(root, args).query));
          const message = `is required, since ${root.field} only holds operations. Name the one to run: ${root.operations}`;
          return root.operations ? [{ key, message }] : [];
        },
      },
      call: (args, context, isRead) => post(queryOf(root, args), context, isRead, root.field),
    };
  });
  return { operations: [...operations, rawOperation(server, graph, post)], refused: {} };
}

/** Values travel as variables, so that none is ever read as GraphQL. */
function queryOf(root: RootField, args: JsonObject): { query: string; variables: JsonObject } {
  const names = Object.keys(root.types).filter((name) => Object.hasOwn(args, name));
  const listed = (write: (name: string) => string): string =>
    names.length > 0 ? `(${names.map(write).join(", ")})` : "";
  const select = args[root.selectKey];
  const selection =
    typeof select === "string" ? selectionOf(select) : root.selection && `{ ${root.selection} }`;
  const head = `${root.operation}${listed((name) => `$${name}: ${root.types[name]}`)}`;
  return {
    query: `${head} { ${root.field}${listed((name) => `${name}: $${name}`)} ${selection} }`,
    variables: Object.fromEntries(names.map((name) => [name, args[name]!])),
  };
}

function rawOperation(server: string, graph: Graph, post: Post): Operation {
  const parsedOf = ({ query }: JsonObject): Parsed | undefined => attempt(() => parseQuery(query as string));
  const tool: Tool = {
    server,
    name: graph.fields.some(({ name }) => name === "graphql") ? "graphql_" : "graphql",
    description:
      "Runs one GraphQL query or mutation, and gives its data. `__type(name: ...)` tells of a type.",
    inputSchema: {
      type: "object",
      properties: { query: { type: "string" }, variables: { type: "object" } },
      required: ["query"],
      additionalProperties: false,
    },
    effect: "read",
    parallel: true,
    effectOf(args) {
      const parsed = parsedOf(args);
      return parsed && onlyReads(parsed) ? "read" : "destructive";
    },
    partsOf(args) {
      const parsed = parsedOf(args);
      if (!parsed) return [];
      const roots = graph.fields.filter(({ operation }) => operation === parsed.operation.operation);
      return rootFieldsOf(parsed, objectOf(args.variables)).flatMap(({ field, args: given }) => {
        const root = roots.find((each) => each.field === field);
        return root ? { tool: root.name, args: given } : [];
      });
    },
    check({ query, variables }) {
      const faults = faultOf("query", () => requireValid(graph, query as string));
      if (faults.length > 0 || !variables) return faults;
      return faultOf("variables", () => requireVariables(graph, query as string, variables));
    },
  };
  return { tool, call: post };
}

/** A selection that cannot be parsed is refused by the tool's check. */
function selectsAction(root: RootField, args: JsonObject): boolean {
  return root.selectKey in args && attempt(() => onlyReads(parseQuery(queryOf(root, args).query))) === false;
}

function faultOf(key: string, check: () => unknown): { key: string; message: string }[] {
  try {
    check();
    return [];
  } catch (error) {
    return [{ key, message: messageOf(error) }];
  }
}

function poster(client: ApiClient, graph: Graph): Post {
  const url = new URL(client.api.transport.url);
  const headers = {
    accept: "application/graphql-response+json, application/json",
    "content-type": "application/json",
  };
  const mask = (text: string): string => client.mask(text);
  return async (request, context, isRead, field) => {
    const query = request.query as string;
    const variables = request.variables && withIdsAsText(graph, query, objectOf(request.variables));
    const isMutation = parseQuery(query).operation.operation === "mutation";
    const mutation = isMutation ? new Mutation(query, graph.payloads) : undefined;
    const body = stringifyJson({ query: mutation?.query ?? query, variables });
    const answer = await client.send({ method: "POST", url, headers, body, isRead }, context);
    if (hasFailed(answer)) return failureOf(answer, mask);
    const failure = (text: string, details: Json, mayHaveRun: boolean): ToolResult => ({
      content: [{ type: "text", text: clip(mask(text), 1500) }],
      structuredContent: mapText(details, mask),
      isError: true,
      mayHaveRun,
      ...factsOf(answer),
    });
    const reply = exactJsonIn(textOf(answer));
    const { data, errors } = objectOf(reply);
    if (isObject(data) && listOf(errors).length === 0) {
      const { data: seen, refusal }: Reading = mutation?.read(data) ?? { data };
      const value = field === undefined ? seen : seen[field];
      if (refusal) return failure(refusal.text, value ?? null, refusal.mayHaveRun);
      return { content: [], structuredContent: value, ...factsOf(answer) };
    }
    const messages = listOf(withRoundedDecimals(errors ?? null)).map(
      (error) => objectOf(error).message ?? error,
    );
    const said = messages.map((each) => (typeof each === "string" ? each : stringifyJson(each))).join("; ");
    const text = said || `The server did not answer as GraphQL does: ${textOf(answer)}`;
    // Only errors with no `data` beside them show that nothing was executed.
    return failure(text, reply ?? null, data !== undefined || said === "");
  };
}
