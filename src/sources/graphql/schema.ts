// Reads a schema from a file, or from its server by introspection.
import {
  buildASTSchema,
  buildClientSchema,
  type DefinitionNode,
  getIntrospectionQuery,
  type GraphQLSchema,
  isTypeDefinitionNode,
  isTypeExtensionNode,
  parse,
} from "graphql";
import { jsonIn, listOf, objectOf } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import type { Reader } from "../api/reader.ts";

export async function schemaInFile(reader: Reader): Promise<GraphQLSchema> {
  const text = await reader.text();
  return introspectedIn(text) ?? definedIn(text);
}

/** A server lists deprecated arguments only when it is asked for them, and an older one refuses that question. */
export function introspect(reader: Reader): Promise<GraphQLSchema> {
  return ask(reader, true).catch(() => {
    reader.startOver();
    return ask(reader, false);
  });
}

async function ask(reader: Reader, inputValueDeprecation: boolean): Promise<GraphQLSchema> {
  const query = getIntrospectionQuery({ inputValueDeprecation });
  const text = await reader.text(undefined, JSON.stringify({ query }));
  const schema = introspectedIn(text);
  if (schema) return schema;
  const said = objectOf(listOf(objectOf(jsonIn(text)).errors)[0]).message;
  const reason = typeof said === "string" ? ` (${clip(said, 200)})` : "";
  throw new Error(
    `introspection gave no schema${reason}. Name a file with the schema in the entry's "schema"`,
  );
}

function introspectedIn(text: string): GraphQLSchema | undefined {
  const answer = objectOf(jsonIn(text));
  const data = objectOf(answer.data ?? answer);
  return data.__schema ? buildClientSchema(data as never, { assumeValid: true }) : undefined;
}

/** The file of a module or a subgraph extends types that it does not define. The first extension then defines one. */
function definedIn(text: string): GraphQLSchema {
  const document = parse(text, { noLocation: true });
  const defined = new Set(document.definitions.filter(isTypeDefinitionNode).map(({ name }) => name.value));
  const definitions = document.definitions.map((node) => {
    if (!isTypeExtensionNode(node) || defined.has(node.name.value)) return node;
    defined.add(node.name.value);
    return { ...node, kind: node.kind.replace("Extension", "Definition") } as DefinitionNode;
  });
  return buildASTSchema({ ...document, definitions }, { assumeValid: true });
}
