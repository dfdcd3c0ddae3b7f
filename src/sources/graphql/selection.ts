// What a call gives when the script selects nothing. It takes only the fields that `Roles` calls harmless.
import { type GraphQLNamedType, isInterfaceType, isLeafType, isUnionType } from "graphql";
import { type Field, type Roles, typeOf } from "./roles.ts";

/** A wide type can have hundreds of fields, and servers charge for each. */
const MAX_FIELDS = 60;
const MAX_WRAPPED = 10;

/**
 * A type's plain fields. A connection gives those of its nodes, and its `pageInfo`. A type that only wraps others, as
 * a mutation's payload does, gives theirs too.
 */
export function defaultSelection(
  type: GraphQLNamedType,
  roles: Roles,
  descends: "always" | "if empty" | "never",
): string {
  if (isLeafType(type)) return "";
  if (isUnionType(type)) return ofUnion(type.getTypes(), roles);
  const fields = currentFieldsOf(type, roles);
  const leaves = leavesOf(type, roles).map(({ name }) => name);
  const inner = (field: Field): string =>
    `${field.name} { ${defaultSelection(typeOf(field), roles, "never")} }`;
  const named = (name: string, among = fields): Field | undefined =>
    among.find((field) => field.name === name && !isLeafType(typeOf(field)));

  const [nodes, edges, pageInfo] = [named("nodes"), named("edges"), named("pageInfo")];
  const node = edges && named("node", currentFieldsOf(typeOf(edges), roles));
  const items = nodes ? inner(nodes) : node && `edges { ${inner(node)} }`;
  if (descends !== "never" && items && pageInfo) return [...leaves, items, inner(pageInfo)].join(" ");

  const isWrapper =
    descends === "always"
      ? !leaves.includes("id")
      : descends === "if empty" && (leaves.length === 0 || fields.some(isItemList));
  const wrapped = fields.filter((field) => {
    const target = typeOf(field);
    return (
      isWrapper &&
      !isLeafType(target) &&
      target !== roles.schema.getQueryType() &&
      !/(Edge|Connection)$/.test(target.name)
    );
  });
  const all = [...leaves, ...wrapped.slice(0, MAX_WRAPPED).map(inner)];
  return [...(isInterfaceType(type) || all.length === 0 ? ["__typename"] : []), ...all].join(" ");
}

/** The plain fields that a default selection takes. */
export function leavesOf(type: GraphQLNamedType, roles: Roles): Field[] {
  const leaves = currentFieldsOf(type, roles).filter((field) => isLeafType(typeOf(field)));
  const isId = ({ name }: Field): boolean => name === "id";
  return [...leaves.filter(isId), ...leaves.filter((field) => !isId(field))].slice(0, MAX_FIELDS);
}

function currentFieldsOf(type: GraphQLNamedType, roles: Roles): Field[] {
  return roles.harmlessFieldsOf(type).filter((field) => !field.deprecationReason);
}

function isItemList({ name, type }: Field): boolean {
  return /^(items|results|data|nodes)$/.test(name) && String(type).startsWith("[");
}

/** Members may share a field only if it has one type in all of them. */
function ofUnion(members: readonly GraphQLNamedType[], roles: Roles): string {
  const types = new Map<string, string>();
  const fragments = members.flatMap((member) => {
    const fitting = leavesOf(member, roles).filter(({ name, type }) => {
      if (!types.has(name)) types.set(name, String(type));
      return types.get(name) === String(type);
    });
    return fitting.length > 0 ? `... on ${member.name} { ${fitting.map(({ name }) => name).join(" ")} }` : [];
  });
  return ["__typename", ...fragments].join(" ");
}
