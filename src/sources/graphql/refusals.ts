// Reads a mutation's payload, and tells whether the server has refused.
import { isObject, type Json, objectOf, stringifyJson } from "../../platform/json.ts";
import { tellsOfError } from "../../platform/no-error.ts";
import type { Member, Payload, Probe } from "./payloads.ts";

/** Keys that show work which was done, beside objects and lists. */
const TRACE_KEY = /^id$|[a-z](?<!Mutation)Id$|_id$|count$|^affected/i;

/** How one operation of a mutation went. `isWhole` is set for a refusal with no sign that part of it was done. */
export interface Verdict {
  reasons: string[];
  isWhole: boolean;
}

export const ACCEPTED: Verdict = { reasons: [], isWhole: false };

/** The key under which an answer has a probe. */
type KeyOf = (probe: Probe) => string;

export function judge(value: Json, payload: Payload, keyOf: KeyOf): Verdict {
  if (Array.isArray(value)) return joined(value.map((item) => judge(item, payload, keyOf)));
  const member = memberOf(value, payload);
  if (!member || !isObject(value)) return ACCEPTED;
  const valuesOf = (role: Probe["role"]): [Probe, Json][] =>
    member.probes.flatMap((each) => (each.role === role ? [[each, value[keyOf(each)] ?? null]] : []));

  const inner = joined(valuesOf("outcome").map(([probe, item]) => judge(item, probe.payload!, keyOf)));
  const errors = valuesOf("errors").flatMap(([, item]) => [item].flat().filter(tellsOfError).map(messageIn));
  const details = valuesOf("detail").filter(([, item]) => tellsOfError(item));
  const said =
    details.length > 0
      ? messageIn(Object.fromEntries(details.map(([{ field }, item]) => [field, item])))
      : "";
  const [denial] = valuesOf("success").find(([, item]) => item === false) ?? [];
  const heading = member.isError ? member.type : errors.length === 0 && denial && `${denial.field} is false`;
  const own = heading ? [said ? `${heading}: ${said}` : heading, ...errors] : errors;

  const probed = new Set(member.probes.map((probe) => keyOf(probe)));
  const mayBePartial =
    Object.entries(value).some(([key, item]) => !probed.has(key) && isTrace(key, item)) ||
    valuesOf("success").some(([, item]) => item === true) ||
    member.lists.some((name) => !Object.hasOwn(value, name));
  const isWhole = member.isError ? member.isError === "sure" : !mayBePartial && inner.isWhole;
  const reasons = [...own, ...inner.reasons];
  return { reasons, isWhole: isWhole && reasons.length > 0 };
}

/** A refusal as the script sees it: with the probes, under the names of their fields. */
export function withoutAliases(value: Json, payload: Payload, keyOf: KeyOf): Json {
  if (Array.isArray(value)) return value.map((item) => withoutAliases(item, payload, keyOf));
  if (!isObject(value)) return value;
  const renamed = { ...value };
  for (const probe of memberOf(value, payload)?.probes ?? []) {
    const item = value[keyOf(probe)] ?? null;
    delete renamed[keyOf(probe)];
    if (!Object.hasOwn(renamed, probe.field))
      renamed[probe.field] = probe.payload ? withoutAliases(item, probe.payload, keyOf) : item;
  }
  return renamed;
}

function memberOf(value: Json, { isAbstract, members }: Payload): Member | undefined {
  return isAbstract ? members.find(({ type }) => type === objectOf(value).__typename) : members[0];
}

export function joined(verdicts: Verdict[]): Verdict {
  return {
    reasons: verdicts.flatMap(({ reasons }) => reasons),
    isWhole: verdicts.every(({ isWhole }) => isWhole),
  };
}

function isTrace(key: string, value: Json): boolean {
  if (Array.isArray(value)) return value.length > 0;
  return isObject(value) || (TRACE_KEY.test(key) && Boolean(value));
}

function messageIn(error: Json): string {
  if (typeof error === "string") return error;
  const { message, field } = objectOf(error);
  if (typeof message !== "string" || message === "") return stringifyJson(error);
  const path = [field ?? []].flat().filter((part) => typeof part === "string");
  return path.length > 0 ? `${message} (${path.join(".")})` : message;
}
