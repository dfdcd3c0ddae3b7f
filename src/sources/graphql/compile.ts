// A GraphQL schema as the plain data from which its tools are made.
import {
  buildClientSchema,
  buildSchema,
  getIntrospectionQuery,
  getNamedType,
  type GraphQLArgument,
  type GraphQLField,
  type GraphQLInputField,
  type GraphQLInputType,
  type GraphQLSchema,
  isEnumType,
  isInputObjectType,
  isInterfaceType,
  isLeafType,
  isListType,
  isNonNullType,
  isObjectType,
  isRequiredArgument,
  isScalarType,
  isSpecifiedScalarType,
  printSchema,
} from "graphql";
import type { ApiConfig } from "../../core/config.ts";
import { type Json, type JsonObject, jsonIn, listOf, objectOf } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import { type Linked, referenceTo } from "../api/definitions.ts";
import type { Reader } from "../api/reader.ts";
import { defaultSelection } from "./selection.ts";

const SCALARS: Record<string, JsonObject> = {
  Int: { type: "integer" },
  Float: { type: "number" },
  String: { type: "string" },
  Boolean: { type: "boolean" },
  ID: { type: ["string", "integer"] },
};

export interface RootField {
  /** The tool's name. It differs from `field` where a query and a mutation share theirs. */
  name: string;
  field: string;
  operation: "query" | "mutation";
  doc: string;
  /** Each argument's type, as GraphQL writes it. */
  types: Record<string, string>;
  /** The keyword for the selection, and what is selected without it. Both are empty for a scalar. */
  selectKey: string;
  selection: string;
  input: Linked;
}

export interface Graph {
  fields: RootField[];
  inputs: Linked[];
  /** For the check of a `select` or a raw query. */
  sdl: string;
}

export async function compile(reader: Reader, { description }: ApiConfig): Promise<Graph> {
  const query = description ? undefined : JSON.stringify({ query: getIntrospectionQuery() });
  const schema = schemaOf(await reader.text(undefined, query), query !== undefined);
  const inputs = new Inputs();
  const queries = schema.getQueryType()?.getFields() ?? {};
  const rootField = (field: GraphQLField<unknown, unknown>, operation: RootField["operation"]): RootField => {
    const { name, args, type } = field;
    const isMutation = operation === "mutation";
    const selection = defaultSelection(getNamedType(type), schema, isMutation);
    const selectKey = selection && (args.some((each) => each.name === "select") ? "select_" : "select");
    const select = {
      type: "string",
      description: `GraphQL fields to give, in place of: ${clip(selection, 500)}`,
    };
    return {
      name: isMutation && name in queries ? `${name}_mutation` : name,
      field: name,
      operation,
      doc: docOf(field, schema),
      types: Object.fromEntries(args.map((each) => [each.name, String(each.type)])),
      selectKey,
      selection,
      input: inputs.record(args, selectKey ? { [selectKey]: select } : {}),
    };
  };
  const fields = [
    ...Object.values(queries).map((field) => rootField(field, "query")),
    ...Object.values(schema.getMutationType()?.getFields() ?? {}).map((field) =>
      rootField(field, "mutation"),
    ),
  ];
  return { fields, inputs: inputs.definitions, sdl: sdlOf(schema) };
}

/** graphql-js cannot print a default such as `JSON = {}`. A check needs to know only that there is one. */
function sdlOf(schema: GraphQLSchema): string {
  for (const type of Object.values(schema.getTypeMap()))
    if (isScalarType(type) && !isSpecifiedScalarType(type)) type.serialize = () => "";
  return printSchema(schema);
}

function schemaOf(text: string, isIntrospected: boolean): GraphQLSchema {
  const answer = objectOf(jsonIn(text));
  const data = objectOf(answer.data ?? answer);
  if (data.__schema) return buildClientSchema(data as never, { assumeValid: true });
  if (!isIntrospected) return buildSchema(text, { assumeValid: true });
  const said = objectOf(listOf(answer.errors)[0]).message;
  const reason = typeof said === "string" ? ` (${clip(said, 200)})` : "";
  throw new Error(
    `introspection gave no schema${reason}. Name a file with the schema in the entry's "schema"`,
  );
}

/** Names the fields that `select` can add, since nothing else tells a model of them. */
function docOf(
  { description, type, deprecationReason }: GraphQLField<unknown, unknown>,
  schema: GraphQLSchema,
): string {
  let target = getNamedType(type);
  const fieldsOf = (of: unknown): GraphQLField<unknown, unknown>[] =>
    (isObjectType(of) || isInterfaceType(of)) && of !== schema.getQueryType()
      ? Object.values(of.getFields())
      : [];
  const nodes = fieldsOf(target).find(({ name }) => name === "nodes");
  if (nodes) target = getNamedType(nodes.type);
  const linked = fieldsOf(target).filter(
    (field) => !isLeafType(getNamedType(field.type)) && !field.deprecationReason,
  );
  return [
    description && clip(description, 800),
    deprecationReason && `Deprecated: ${deprecationReason}`,
    `Gives ${String(type)}.`,
    linked.length > 0 &&
      clip(
        `${target.name} also has: ${linked.map((field) => `${field.name} (${String(field.type)})`).join(", ")}`,
        800,
      ),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** GraphQL's input types as JSON Schema. */
class Inputs {
  readonly definitions: Linked[] = [];
  readonly #positions = new Map<string, number>();
  readonly #pending: (() => void)[] = [];

  record(fields: readonly (GraphQLArgument | GraphQLInputField)[], more: JsonObject = {}): Linked {
    const linked = this.#record(fields, more);
    for (let convert; (convert = this.#pending.pop());) convert();
    return linked;
  }

  #record(fields: readonly (GraphQLArgument | GraphQLInputField)[], more: JsonObject = {}): Linked {
    const uses = new Set<number>();
    const needed = fields.filter(isRequiredArgument);
    const entries = [...new Set([...needed, ...fields])].map(
      ({ name, type, description, defaultValue }): [string, Json] => [
        name,
        {
          ...this.#convert(type, uses),
          ...(description && { description: clip(description, 600) }),
          ...(defaultValue !== undefined && { default: JSON.parse(JSON.stringify(defaultValue)) }),
        },
      ],
    );
    const properties = { ...Object.fromEntries(entries), ...more };
    const required = needed.map(({ name }) => name);
    return { schema: { type: "object", properties, required, additionalProperties: false }, uses: [...uses] };
  }

  #convert(type: GraphQLInputType, uses: Set<number>, isNullable = true): JsonObject {
    if (isNonNullType(type)) return this.#convert(type.ofType, uses, false);
    if (isNullable) return { ...this.#convert(type, uses, false), nullable: true };
    if (isListType(type)) return { type: "array", items: this.#convert(type.ofType, uses) };
    if (isEnumType(type)) return { enum: type.getValues().map(({ name }) => name) };
    if (!isInputObjectType(type)) return SCALARS[type.name] ?? { format: type.name };
    if (!this.#positions.has(type.name)) {
      const position = this.definitions.push({ schema: {}, uses: [] }) - 1;
      this.#positions.set(type.name, position);
      this.#pending.push(() => (this.definitions[position] = this.#record(Object.values(type.getFields()))));
    }
    const position = this.#positions.get(type.name)!;
    uses.add(position);
    return referenceTo(position);
  }
}
