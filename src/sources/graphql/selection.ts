// What a call gives when the script selects nothing.
import {
  getNamedType,
  type GraphQLField,
  type GraphQLNamedType,
  type GraphQLSchema,
  isInterfaceType,
  isLeafType,
  isObjectType,
  isRequiredArgument,
  isUnionType,
} from "graphql";

/** A wide type can have hundreds of fields, and servers charge for each. */
const MAX_FIELDS = 60;

export type Field = GraphQLField<unknown, unknown>;

/**
 * A type's plain fields. A connection gives those of its nodes, and its `pageInfo`. A type that only wraps others,
 * as a mutation's payload does, gives theirs too.
 */
export function defaultSelection(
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

function fieldsOf(type: GraphQLNamedType): Field[] {
  const all = isObjectType(type) || isInterfaceType(type) ? Object.values(type.getFields()) : [];
  return all.filter((field) => !field.deprecationReason && !field.args.some(isRequiredArgument));
}

function leavesOf(type: GraphQLNamedType): Field[] {
  const leaves = fieldsOf(type).filter((field) => isLeafType(getNamedType(field.type)));
  const isId = ({ name }: Field): boolean => name === "id";
  return [...leaves.filter(isId), ...leaves.filter((field) => !isId(field))].slice(0, MAX_FIELDS);
}
