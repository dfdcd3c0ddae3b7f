// Reads the GraphQL that scripts write. Policy trusts what is found here, so it comes from the parser alone.
import {
  buildSchema,
  type DocumentNode,
  type FieldNode,
  getOperationAST,
  getVariableValues,
  getNamedType,
  type GraphQLType,
  isInputObjectType,
  Kind,
  type NameNode,
  type OperationDefinitionNode,
  parse,
  type SelectionSetNode,
  typeFromAST,
  validate,
  type ValueNode,
  valueFromASTUntyped,
  visit,
} from "graphql";
import { messageOf } from "../../platform/errors.ts";
import {
  digitsOf,
  isObject,
  type Json,
  type JsonObject,
  mapValues,
  parseJson,
  someLeaf,
  withRoundedDecimals,
  withShortestNumbers,
} from "../../platform/json.ts";
import { remembered } from "../../platform/maps.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { withPlainNumbers } from "../../validation/tidy.ts";
import { timeBoxed } from "../../validation/time-box.ts";
import { isNamedAsDestroying } from "./actions.ts";
import type { Graph } from "./compile.ts";

const VALIDATION_MS = 1000;
const SHOWN_ERRORS = 3;

export interface Parsed {
  document: DocumentNode;
  operation: OperationDefinitionNode;
}

/** The gate asks about one query several times. */
let last: { text: string; parsed: Parsed } | undefined;

/** Throws, with a message that follows the argument's name, unless it holds exactly one operation. */
export function parseQuery(text: string): Parsed {
  if (last && last.text === text) return last.parsed;
  let document: DocumentNode;
  try {
    document = parse(text, { maxTokens: FIXED_LIMITS.graphqlTokens });
  } catch (error) {
    throw new Error(`is not GraphQL. ${messageOf(error)}`, { cause: error });
  }
  const operation = getOperationAST(document);
  if (!operation) throw new Error("must hold exactly one query or mutation");
  if (operation.operation === "subscription") throw new Error("is a subscription, which cannot be called");
  last = { text, parsed: { document, operation } };
  return last.parsed;
}

/** The selection in braces. It is parsed alone, so it cannot close a brace that it did not open. */
export function selectionOf(select: string): string {
  const braced = /^\s*\{/.test(select) ? select : `{ ${select}\n}`;
  const { document } = parseQuery(braced);
  if (document.definitions.length > 1) throw new Error("must hold only fields of the result");
  return `${braced}\n`;
}

/** The root fields that an operation runs, through any fragments, each with its arguments. */
export function rootFieldsOf(
  { document, operation }: Parsed,
  given: JsonObject,
): { field: string; args: JsonObject }[] {
  const defaults = (operation.variableDefinitions ?? []).flatMap(({ variable, defaultValue }) =>
    defaultValue ? [[variable.name.value, valueOf(defaultValue, {})]] : [],
  );
  const variables = { ...Object.fromEntries(defaults), ...given };
  return fieldsIn(document, [operation.selectionSet]).map((field) => ({
    field: field.name.value,
    args: valuesOf(field.arguments ?? [], variables),
  }));
}

/** The fields that stand in these selections, through any fragments. */
export function fieldsIn(document: DocumentNode, given: readonly SelectionSetNode[]): FieldNode[] {
  const sets = new Set(given);
  const fields: FieldNode[] = [];
  for (const { selections } of sets) {
    for (const node of selections) {
      if (node.kind === Kind.FIELD) fields.push(node);
      else if (node.kind === Kind.INLINE_FRAGMENT) sets.add(node.selectionSet);
      else {
        for (const each of document.definitions)
          if (each.kind === Kind.FRAGMENT_DEFINITION && each.name.value === node.name.value)
            sets.add(each.selectionSet);
      }
    }
  }
  return fields;
}

/** A query counts as a write if it selects a field such as `delete` below its root, since its server would run that. */
export function onlyReads({ document, operation }: Parsed): boolean {
  if (operation.operation !== "query") return false;
  const roots = new Set(fieldsIn(document, [operation.selectionSet]));
  let destroys = false;
  visit(document, {
    Field: (node) => void (destroys ||= !roots.has(node) && isNamedAsDestroying(node.name.value)),
  });
  return !destroys;
}

/** As graphql-js reads a value, except that an integer past 2^53 stays exact. */
function valueOf(node: ValueNode, variables: JsonObject): Json | undefined {
  if (node.kind === Kind.INT) return parseJson(node.value);
  if (node.kind === Kind.LIST) return node.values.map((item) => valueOf(item, variables) ?? null);
  return node.kind === Kind.OBJECT
    ? valuesOf(node.fields, variables)
    : (valueFromASTUntyped(node, variables) as Json);
}

/** One whose variable is not given is left out. */
function valuesOf(named: readonly { name: NameNode; value: ValueNode }[], variables: JsonObject): JsonObject {
  const values = named.map(({ name, value }) => [name.value, valueOf(value, variables)]);
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}

/** The schema is built when it is first needed. */
const schemaOf = remembered(({ sdl }: Graph) => buildSchema(sdl, { assumeValid: true }));

export function requireValid(graph: Graph, query: string): void {
  const { document, operation } = parseQuery(query);
  const schema = schemaOf(graph);
  if (!schema.getRootType(operation.operation))
    throw new Error(`is a ${operation.operation}, and the schema has none`);
  const errors = timeBoxed(() => validate(schema, document), VALIDATION_MS);
  if (!errors) throw new Error("takes too long to check. Make it shorter");
  refuse(errors);
}

export function requireVariables(graph: Graph, query: string, variables: Json): void {
  const { variableDefinitions = [] } = parseQuery(query).operation;
  const plain = withPlainNumbers(withRoundedDecimals(variables)) as JsonObject;
  refuse(getVariableValues(schemaOf(graph), variableDefinitions, plain).errors ?? []);
}

/** A server that reads JSON's numbers as doubles would round a large ID, and act on another record. */
export function withIdsAsText(graph: Graph, query: string, variables: JsonObject): JsonObject {
  if (!someLeaf(variables, (leaf) => typeof leaf === "bigint" || digitsOf(leaf) !== undefined))
    return variables;
  const { variableDefinitions = [] } = parseQuery(query).operation;
  return mapValues(variables, (value, name) => {
    const definition = variableDefinitions.find(({ variable }) => variable.name.value === name);
    return idsAsText(value, definition && typeFromAST(schemaOf(graph), definition.type));
  });
}

function idsAsText(value: Json, type: GraphQLType | undefined): Json {
  const named = getNamedType(type);
  if (Array.isArray(value)) return value.map((item) => idsAsText(item, named));
  if (isObject(value) && isInputObjectType(named))
    return mapValues(value, (item, key) => idsAsText(item, named.getFields()[key]?.type));
  if (named?.name !== "ID" && named?.name !== "Int") return value;
  // Many servers refuse 5.0 where they take an integer.
  const whole = withShortestNumbers(value);
  return typeof whole === "bigint" && named.name === "ID" ? String(whole) : whole;
}

function refuse(errors: readonly Error[]): void {
  const messages = errors.slice(0, SHOWN_ERRORS).map(({ message }) => message);
  if (errors.length > 0) throw new Error(`does not fit the schema. ${messages.join(" ")}`);
}
