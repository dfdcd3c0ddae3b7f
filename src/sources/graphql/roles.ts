// What each type of a schema is for. A record is something that a query can reach. A namespace holds operations, as
// in `Mutation { pages: PageOps }`. A payload tells how one mutation went.
import {
  getNamedType,
  getNullableType,
  type GraphQLField,
  type GraphQLNamedType,
  type GraphQLSchema,
  type GraphQLType,
  isAbstractType,
  isInputObjectType,
  isInterfaceType,
  isLeafType,
  isListType,
  isObjectType,
  isRequiredArgument,
} from "graphql";
import {
  type Candidate,
  isNamedAsAction,
  isNamedAsDestroying,
  mayAct,
  startsWithVerb,
  wordsOf,
} from "./actions.ts";

export type Field = GraphQLField<unknown, unknown>;

const PAYLOAD_NAME = /(payload|result|response|output)$/i;
const PAYLOAD_FIELD = /^(clientMutationId|errors?|\w+[Ee]rrors)$/;
export const SUCCESS_FIELD = /^(ok|success|succeeded|successful|is_?[sS]uccess)$/;
export const MESSAGE_FIELD = /^(message|messages|reason|error_?[mM]essage|error_?[cC]ode)$/;

export class Roles {
  readonly schema: GraphQLSchema;
  /** The Mutation type, and the namespaces that it leads to. */
  readonly mutators = new Set<GraphQLNamedType>();
  readonly #reachedByQuery = new Set<GraphQLNamedType>();
  /** The arguments of mutations and the fields of input types, each as `inputKeyOf` gives it. */
  readonly #inputs: Set<string>;

  constructor(schema: GraphQLSchema) {
    this.schema = schema;
    const [query, mutation] = [schema.getQueryType(), schema.getMutationType()];
    const inputTypes = Object.values(schema.getTypeMap()).filter(isInputObjectType);
    const inputs = [
      ...inputTypes.flatMap((type) => Object.values(type.getFields())),
      ...Object.values(mutation?.getFields() ?? {}).flatMap(({ args }) => args),
    ];
    this.#inputs = new Set(inputs.map(inputKeyOf));
    if (query) this.#reachedByQuery.add(query);
    for (const type of this.#reachedByQuery) {
      if (type === mutation || isNamedAsNamespace(type)) continue;
      for (const next of [...fieldsOf(type).map(typeOf), ...this.membersOf(type)])
        this.#reachedByQuery.add(next);
    }
    if (mutation) this.mutators.add(mutation);
    for (const type of this.mutators)
      for (const field of fieldsOf(type)) if (this.#leadsToNamespace(field)) this.mutators.add(typeOf(field));
  }

  get hasActingQueries(): boolean {
    const nested = [...this.#reachedByQuery].filter((type) => type !== this.schema.getQueryType());
    return nested.flatMap(fieldsOf).some(({ name }) => isNamedAsDestroying(name));
  }

  isNamespace(type: GraphQLNamedType): boolean {
    return this.mutators.has(type) || isNamedAsNamespace(type);
  }

  isRecord(type: GraphQLNamedType): boolean {
    return this.#reachedByQuery.has(type) && (hasId(type) || !PAYLOAD_NAME.test(type.name));
  }

  /** The types that a value of this type may have. */
  membersOf(type: GraphQLNamedType): readonly GraphQLNamedType[] {
    return isAbstractType(type) ? this.schema.getPossibleTypes(type) : [type];
  }

  /** The fields that codemode may select without the script naming them. */
  harmlessFieldsOf(type: GraphQLNamedType): Field[] {
    if (this.isNamespace(type)) return [];
    const isOnResult = !this.isRecord(type);
    return fieldsOf(type).filter(
      (field) =>
        !field.args.some(isRequiredArgument) &&
        !this.isNamespace(typeOf(field)) &&
        !mayAct(this.#candidateOf(field), isOnResult),
    );
  }

  #candidateOf(field: Field): Candidate {
    const type = typeOf(field);
    return {
      name: field.name,
      type: type.name,
      isLeaf: isLeafType(type),
      isList: isList(field),
      argumentNames: field.args.map(({ name }) => name),
      isSettable: field.args.length === 0 && this.#inputs.has(inputKeyOf(field)),
    };
  }

  #leadsToNamespace(field: Field): boolean {
    const type = typeOf(field);
    if (isNamedAsNamespace(type)) return true;
    const fields = fieldsOf(type);
    const isPayload = PAYLOAD_NAME.test(type.name) || fields.some(tellsOutcome);
    if (!isObjectType(type) || isPayload || hasId(type) || this.#reachedByQuery.has(type)) return false;
    // A name such as `createCart` is an operation's own.
    if (startsWithVerb(field.name) && wordsOf(field.name).length > 1) return false;
    return field.args.length === 0 || fields.some((each) => isNamedAsAction(this.#candidateOf(each), true));
  }
}

export function fieldsOf(type: GraphQLNamedType): Field[] {
  return isObjectType(type) || isInterfaceType(type) ? Object.values(type.getFields()) : [];
}

export function typeOf(field: Field): GraphQLNamedType {
  return getNamedType(field.type);
}

export function isList(field: Field): boolean {
  return isListType(getNullableType(field.type));
}

export function hasId(type: GraphQLNamedType): boolean {
  return fieldsOf(type).some(({ name }) => name === "id");
}

function isNamedAsNamespace(type: GraphQLNamedType): boolean {
  if (!isObjectType(type)) return false;
  if (/(Ops|Mutations|Mutator)$/.test(type.name)) return true;
  return /(Operations|Actions|Commands)$/.test(type.name) && !hasId(type);
}

function tellsOutcome(field: Field): boolean {
  const { name, args } = field;
  if (PAYLOAD_FIELD.test(name) || SUCCESS_FIELD.test(name)) return true;
  return MESSAGE_FIELD.test(name) && args.length === 0 && isLeafType(typeOf(field));
}

function inputKeyOf({ name, type }: { name: string; type: GraphQLType }): string {
  return `${name}: ${getNamedType(type).name}`;
}
