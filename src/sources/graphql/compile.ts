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
  type GraphQLNamedType,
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
  isUnionType,
  printSchema,
} from "graphql";
import type { ApiConfig } from "../../core/config.ts";
import { type JsonObject, jsonIn, listOf, objectOf } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import { Definitions, type Linked, type Refer } from "../api/definitions.ts";
import type { Reader } from "../api/reader.ts";

/** A wide type can have hundreds of fields, and servers charge for each. */
const MAX_FIELDS = 60;
const SCALARS: Record<string, JsonObject> = {
  Int: { type: "integer" },
  Float: { type: "number" },
  String: { type: "string" },
  Boolean: { type: "boolean" },
  ID: { type: ["string", "integer"] },
};

type Field = GraphQLField<unknown, unknown>;
type Input = GraphQLArgument | GraphQLInputField;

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
  const inputs = new Definitions();
  const queries = schema.getQueryType()?.getFields() ?? {};
  const rootField = (field: Field, operation: RootField["operation"]): RootField => {
    const { name, args, type } = field;
    const isMutation = operation === "mutation";
    const selection = defaultSelection(getNamedType(type), schema, isMutation ? "always" : "if empty");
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
      input: inputs.linkWhole((refer) => recordOf(args, refer, selectKey ? { [selectKey]: select } : {})),
    };
  };
  const fields = [
    ...Object.values(queries).map((field) => rootField(field, "query")),
    ...Object.values(schema.getMutationType()?.getFields() ?? {}).map((field) =>
      rootField(field, "mutation"),
    ),
  ];
  return { fields, inputs: inputs.all, sdl: sdlOf(schema) };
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
function docOf({ description, type, deprecationReason }: Field, schema: GraphQLSchema): string {
  let target = getNamedType(type);
  const shownOf = (of: GraphQLNamedType): Field[] => (of === schema.getQueryType() ? [] : allFieldsOf(of));
  const nodes = shownOf(target).find(({ name }) => name === "nodes");
  if (nodes) target = getNamedType(nodes.type);
  const linked = shownOf(target).filter(
    (field) => !isLeafType(getNamedType(field.type)) && !field.deprecationReason,
  );
  const named = linked.map((field) => `${field.name} (${String(field.type)})`).join(", ");
  const paragraphs = [
    description && clip(description, 800),
    deprecationReason && `Deprecated: ${deprecationReason}`,
    `Gives ${String(type)}.`,
    named && clip(`${target.name} also has: ${named}`, 800),
  ];
  return paragraphs.filter(Boolean).join("\n\n");
}

/** Arguments, or the fields of an input type, as JSON Schema. */
function recordOf(fields: readonly Input[], refer: Refer, more: JsonObject = {}): JsonObject {
  const needed = fields.filter(isRequiredArgument);
  const properties: JsonObject = {};
  for (const { name, type, description, defaultValue } of new Set([...needed, ...fields])) {
    properties[name] = {
      ...inputOf(type, refer),
      ...(description && { description: clip(description, 600) }),
      ...(defaultValue !== undefined && { default: JSON.parse(JSON.stringify(defaultValue)) }),
    };
  }
  const required = needed.map(({ name }) => name);
  return { type: "object", properties: { ...properties, ...more }, required, additionalProperties: false };
}

function inputOf(type: GraphQLInputType, refer: Refer, isNullable = true): JsonObject {
  if (isNonNullType(type)) return inputOf(type.ofType, refer, false);
  if (isNullable) return { ...inputOf(type, refer, false), nullable: true };
  if (isListType(type)) return { type: "array", items: inputOf(type.ofType, refer) };
  if (isEnumType(type)) return { enum: type.getValues().map(({ name }) => name) };
  if (!isInputObjectType(type)) return SCALARS[type.name] ?? { format: type.name };
  return refer(type.name, (inner) => recordOf(Object.values(type.getFields()), inner));
}

/**
 * What a call gives when the script selects nothing: a type's plain fields. A connection gives those of its nodes,
 * and its `pageInfo`. A type that only wraps others, as a mutation's payload does, gives theirs too.
 */
function defaultSelection(
  type: GraphQLNamedType,
  schema: GraphQLSchema,
  descends: "always" | "if empty" | "never",
): string {
  if (isLeafType(type)) return "";
  if (isUnionType(type)) return ofUnion(type.getTypes());
  const fields = fieldsOf(type);
  const leaves = leavesOf(type).map(({ name }) => name);
  const inner = (field: Field): string =>
    `${field.name} { ${defaultSelection(getNamedType(field.type), schema, "never")} }`;
  const named = (name: string, among = fields): Field | undefined =>
    among.find((field) => field.name === name && !isLeafType(getNamedType(field.type)));

  const [nodes, edges, pageInfo] = [named("nodes"), named("edges"), named("pageInfo")];
  const node = edges && named("node", fieldsOf(getNamedType(edges.type)));
  const items = nodes ? inner(nodes) : node && `edges { ${inner(node)} }`;
  if (descends !== "never" && items && pageInfo) return [...leaves, items, inner(pageInfo)].join(" ");

  const isWrapper =
    descends === "always"
      ? !leaves.includes("id")
      : descends === "if empty" && (leaves.length === 0 || fields.some(isItemList));
  const wrapped = fields.filter((field) => {
    const target = getNamedType(field.type);
    return (
      isWrapper &&
      !isLeafType(target) &&
      target !== schema.getQueryType() &&
      !/(Edge|Connection)$/.test(target.name)
    );
  });
  const all = [...leaves, ...wrapped.slice(0, 10).map(inner)];
  return [...(isInterfaceType(type) || all.length === 0 ? ["__typename"] : []), ...all].join(" ");
}

function isItemList({ name, type }: Field): boolean {
  return /^(items|results|data|nodes)$/.test(name) && String(type).startsWith("[");
}

/** Members may share a field only if it has one type in all of them. */
function ofUnion(members: readonly GraphQLNamedType[]): string {
  const types = new Map<string, string>();
  const fragments = members.flatMap((member) => {
    const fitting = leavesOf(member).filter(({ name, type }) => {
      if (!types.has(name)) types.set(name, String(type));
      return types.get(name) === String(type);
    });
    return fitting.length > 0 ? `... on ${member.name} { ${fitting.map(({ name }) => name).join(" ")} }` : [];
  });
  return ["__typename", ...fragments].join(" ");
}

function allFieldsOf(type: GraphQLNamedType): Field[] {
  return isObjectType(type) || isInterfaceType(type) ? Object.values(type.getFields()) : [];
}

function fieldsOf(type: GraphQLNamedType): Field[] {
  return allFieldsOf(type).filter(
    (field) => !field.deprecationReason && !field.args.some(isRequiredArgument),
  );
}

function leavesOf(type: GraphQLNamedType): Field[] {
  const leaves = fieldsOf(type).filter((field) => isLeafType(getNamedType(field.type)));
  const isId = ({ name }: Field): boolean => name === "id";
  return [...leaves.filter(isId), ...leaves.filter((field) => !isId(field))].slice(0, MAX_FIELDS);
}
