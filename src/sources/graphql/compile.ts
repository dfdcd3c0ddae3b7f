// A GraphQL schema as the plain data from which its tools are made.
import {
  type GraphQLArgument,
  type GraphQLInputField,
  type GraphQLInputType,
  type GraphQLNamedType,
  type GraphQLSchema,
  isEnumType,
  isInputObjectType,
  isLeafType,
  isListType,
  isNonNullType,
  isRequiredArgument,
  isScalarType,
  isSpecifiedScalarType,
  printSchema,
} from "graphql";
import type { ApiConfig } from "../../core/config.ts";
import type { JsonObject } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import { Definitions, type Linked, type Refer } from "../api/definitions.ts";
import type { Reader } from "../api/reader.ts";
import { type Payloads, payloadsOf } from "./payloads.ts";
import { type Field, fieldsOf, Roles, typeOf } from "./roles.ts";
import { introspect, schemaInFile } from "./schema.ts";
import { defaultSelection, leavesOf } from "./selection.ts";

const SCALARS: Record<string, JsonObject> = {
  Int: { type: "integer" },
  Float: { type: "number" },
  String: { type: "string" },
  Boolean: { type: "boolean" },
  ID: { type: ["string", "integer"] },
};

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
  /** Set where it gives a namespace: the operations that a script must choose from. */
  operations?: string;
  input: Linked;
}

export interface Graph {
  fields: RootField[];
  inputs: Linked[];
  payloads: Payloads;
  /** Whether a query can select a field such as `delete`. */
  hasActingQueries: boolean;
  /** For the check of a `select` or a raw query. */
  sdl: string;
}

export async function compile(reader: Reader, { description }: ApiConfig): Promise<Graph> {
  const schema = await (description ? schemaInFile(reader) : introspect(reader));
  const roles = new Roles(schema);
  const inputs = new Definitions();
  const queries = schema.getQueryType()?.getFields() ?? {};
  const rootField = (field: Field, operation: RootField["operation"]): RootField => {
    const { name, args } = field;
    const type = typeOf(field);
    const isMutation = operation === "mutation";
    const selection = defaultSelection(type, roles, isMutation ? "always" : "if empty");
    const selectKey = selection && (args.some((each) => each.name === "select") ? "select_" : "select");
    const operations = roles.isNamespace(type)
      ? clip(fieldsOf(type).map(signatureOf).join(", "), 1500)
      : undefined;
    const select = {
      type: "string",
      description: operations
        ? `Required. The operations to run, written in GraphQL: ${operations}`
        : `GraphQL fields to give, in place of: ${clip(selection, 500)}`,
    };
    return {
      name: isMutation && name in queries ? `${name}_mutation` : name,
      field: name,
      operation,
      doc: docOf(field, roles),
      types: Object.fromEntries(args.map((each) => [each.name, String(each.type)])),
      selectKey,
      selection,
      operations,
      input: inputs.linkWhole((refer) => recordOf(args, refer, selectKey ? { [selectKey]: select } : {})),
    };
  };
  const fields = [
    ...Object.values(queries).map((field) => rootField(field, "query")),
    ...Object.values(schema.getMutationType()?.getFields() ?? {}).map((field) =>
      rootField(field, "mutation"),
    ),
  ];
  return {
    fields,
    inputs: inputs.all,
    payloads: payloadsOf(roles),
    hasActingQueries: roles.hasActingQueries,
    sdl: sdlOf(schema),
  };
}

/** graphql-js cannot print a default such as `JSON = {}`. A check needs to know only that there is one. */
function sdlOf(schema: GraphQLSchema): string {
  for (const type of Object.values(schema.getTypeMap()))
    if (isScalarType(type) && !isSpecifiedScalarType(type)) type.serialize = () => "";
  return printSchema(schema);
}

function signatureOf({ name, args, type }: Field): string {
  const list = args.map((each) => `${each.name}: ${String(each.type)}`).join(", ");
  return `${name}${list && `(${list})`}: ${String(type)}`;
}

/** Names the fields that `select` can add, since nothing else tells a model of them. */
function docOf(root: Field, roles: Roles): string {
  const { description, type, deprecationReason } = root;
  let target = typeOf(root);
  const shownOf = (of: GraphQLNamedType): Field[] =>
    of === roles.schema.getQueryType() || roles.isNamespace(of) ? [] : fieldsOf(of);
  const nodes = shownOf(target).find(({ name }) => name === "nodes");
  if (nodes) target = typeOf(nodes);
  const given = new Set(leavesOf(target, roles));
  const others = shownOf(target).filter((field) => !given.has(field) && !field.deprecationReason);
  const isPlain = (field: Field): number => Number(isLeafType(typeOf(field)));
  const named = others
    .toSorted((a, b) => isPlain(a) - isPlain(b))
    .map((field) => `${field.name} (${String(field.type)})`)
    .join(", ");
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
  // Deprecated ones come last, so that they take no other argument's position.
  const current = fields.filter(({ deprecationReason }) => !deprecationReason);
  for (const field of new Set([...needed, ...current, ...fields])) {
    const { name, type, deprecationReason, defaultValue } = field;
    const description = [deprecationReason && `Deprecated: ${deprecationReason}`, field.description]
      .filter(Boolean)
      .join("\n");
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
