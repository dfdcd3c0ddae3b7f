// Where a schema's mutations say no inside an answer that GraphQL calls a success. This is worked out once and cached
// as plain data, so that a call needs no schema to look for a refusal. mutation.ts does the looking.
import { type GraphQLNamedType, isAbstractType, isLeafType } from "graphql";
import { wordsOf } from "./actions.ts";
import {
  type Field,
  fieldsOf,
  hasId,
  isList,
  MESSAGE_FIELD,
  type Roles,
  SUCCESS_FIELD,
  typeOf,
} from "./roles.ts";
import { defaultSelection, leavesOf } from "./selection.ts";

const ERRORS_FIELD = /^errors?$|Errors?$|_errors?$/;
/** Some schemas keep the outcome one level down, as in `responseResult { succeeded }`. */
const OUTCOME_FIELD = /(result|response|status|outcome)s?$/i;
const ERROR_WORDS = new Set(
  `error errors exception failure failed problem denied forbidden unauthorized unauthorised unauthenticated invalid
   not already conflict exceeded rejected violation violations
   bad cannot incorrect insufficient mismatch too unavailable unsupported wrong`.split(/\s+/),
);
/** These may also be in the name of a result, as in `SnapshotTaken`, so a mutation that gives one may have run. */
const DOUBTFUL_NAME =
  /(Taken|Missing|Expired|Exists|InUse|Refused|Declined)$|^(Missing|Unknown|Duplicate)[A-Z]/;
/** The names of results that say what was done, and may hold nothing but a message. */
const DONE_ENDING =
  /(Accepted|Added|Completed|Created|Deleted|Done|Queued|Removed|Saved|Scheduled|Sent|Started|Submitted|Updated)$/;
const SUCCESS_NAME = /success|ok$/i;
const MAX_DEPTH = 2;

/** A field that is selected for every call, whatever the script has asked for. */
export interface Probe {
  field: string;
  /** "errors" refuses if it is not empty, and "success" if it is false. A "detail" only explains a refusal. */
  role: "errors" | "success" | "detail" | "outcome";
  /** The fields under it, for all but a leaf and an "outcome". */
  selection?: string;
  /** For an "outcome". */
  payload?: Payload;
  /** An alias, for a field that may clash with another of its name. */
  alias: string;
  /** Set where it always needs its alias, since its name has different types in the members of a union. */
  isAliased: boolean;
}

/** One of the types that a mutation may give. */
export interface Member {
  type: string;
  /** "likely" is for a member with only a message or a doubtful name, beside one that holds the mutation's result. */
  isError?: "sure" | "likely";
  probes: Probe[];
  /** Its other lists. A mutation that has one may do part of its work and refuse the rest. */
  lists: string[];
}

export interface Payload {
  isAbstract: boolean;
  members: Member[];
}

export interface Payloads {
  /** The name of the Mutation type. */
  root?: string;
  /** For the Mutation type and each namespace: the type that each of its fields gives. */
  namespaces: Record<string, Record<string, string>>;
  /** Only the types that can tell of a refusal. */
  byType: Record<string, Payload>;
}

export function payloadsOf(roles: Roles): Payloads {
  const payloads: Payloads = { root: roles.schema.getMutationType()?.name, namespaces: {}, byType: {} };
  for (const namespace of roles.mutators) {
    const fields = fieldsOf(namespace);
    payloads.namespaces[namespace.name] = Object.fromEntries(
      fields.map((field) => [field.name, typeOf(field).name]),
    );
    for (const type of fields.map(typeOf)) {
      const payload = payloadOf(type, roles, 1);
      if (payload) payloads.byType[type.name] = payload;
    }
  }
  return payloads;
}

function payloadOf(type: GraphQLNamedType, roles: Roles, depth: number): Payload | undefined {
  const types = roles.membersOf(type);
  const isAbstract = isAbstractType(type);
  const members = types.flatMap((member): Member | [] => {
    const isError = isAbstract ? errorMark(member, types, roles) : undefined;
    const probeOf = (field: Field, role: Probe["role"], payload?: Payload): Probe => ({
      field: field.name,
      role,
      selection: (!payload && defaultSelection(typeOf(field), roles, "never")) || undefined,
      payload,
      alias: `codemode_${member.name}_${field.name}`,
      isAliased: isAbstractType(typeOf(field)) || types.some((other) => clashes(field, other)),
    });
    const fields = withoutOldErrors(roles.harmlessFieldsOf(member));
    // The errors of a record, such as a job, are its data.
    const isRecord = !isError && roles.isRecord(member);
    const probes = fields.flatMap((field): Probe | [] => {
      const role = roleOf(field);
      if (isRecord) return field.name === "userErrors" ? probeOf(field, "errors") : [];
      if (role) return probeOf(field, role);
      const isOutcome = OUTCOME_FIELD.test(field.name) && depth < MAX_DEPTH;
      const inner = isOutcome && payloadOf(typeOf(field), roles, depth + 1);
      return inner ? probeOf(field, "outcome", inner) : [];
    });
    const isOther = ({ name }: Field): boolean => !probes.some(({ field }) => field === name);
    const messages = fields.filter(({ name }) => MESSAGE_FIELD.test(name));
    const details = isError
      ? new Set([...messages, ...leavesOf(member, roles)])
      : probes.some(({ role }) => role === "success")
        ? messages
        : [];
    probes.push(...[...details].filter(isOther).map((field) => probeOf(field, "detail")));
    if (!isError && probes.length === 0) return [];
    const lists = fields.filter((field) => isOther(field) && isList(field));
    return { type: member.name, isError, probes, lists: lists.map(({ name }) => name) };
  });
  return members.length > 0 ? { isAbstract, members } : undefined;
}

/** A deprecated list of errors only repeats the one that has replaced it. */
function withoutOldErrors(fields: Field[]): Field[] {
  const current = fields.filter(({ deprecationReason }) => !deprecationReason);
  return current.some((field) => roleOf(field) === "errors") ? current : fields;
}

function roleOf(field: Field): Probe["role"] | undefined {
  const type = typeOf(field);
  if (type.name === "Boolean") return SUCCESS_FIELD.test(field.name) ? "success" : undefined;
  const isNumber = isLeafType(type) && /^(Int|Float)$/.test(type.name);
  return ERRORS_FIELD.test(field.name) && !isNumber ? "errors" : undefined;
}

function errorMark(
  member: GraphQLNamedType,
  all: readonly GraphQLNamedType[],
  roles: Roles,
): Member["isError"] {
  const interfaces = "getInterfaces" in member ? member.getInterfaces() : [];
  const words = [member, ...interfaces].flatMap(({ name }) => wordsOf(name));
  // A record such as `ErrorReport` is what its mutation makes.
  if (hasId(member) && roles.isRecord(member) && !wordsOf(member.name).at(-1)!.startsWith("error"))
    return undefined;
  if (SUCCESS_NAME.test(member.name) || member.name.endsWith("Payload")) return undefined;
  if (words.some((word) => ERROR_WORDS.has(word))) return "sure";
  const isResult = (type: GraphQLNamedType): boolean =>
    hasId(type) || /Success|Payload$/.test(type.name) || saysDone(type.name);
  const holdsMessage = fieldsOf(member).some(({ name }) => MESSAGE_FIELD.test(name));
  const isDoubtful = holdsMessage || DOUBTFUL_NAME.test(member.name);
  return isDoubtful && !isResult(member) && all.some(isResult) ? "likely" : undefined;
}

/** `Deleted` and `InviteSent` do, and `NotSent` and `NothingSaved` do not. */
function saysDone(name: string): boolean {
  const isDenied = wordsOf(name).some(
    (word) => ERROR_WORDS.has(word) || /^(no|none|nothing|never|partially)$/.test(word),
  );
  return DONE_ENDING.test(name) && !isDenied;
}

/** GraphQL refuses a query in which two members of a union give different types under one name. */
function clashes({ name, type }: Field, other: GraphQLNamedType): boolean {
  return fieldsOf(other).some((field) => field.name === name && String(field.type) !== String(type));
}
