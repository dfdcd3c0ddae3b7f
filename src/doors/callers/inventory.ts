// Finds what each name has stored, by the table in kinds.ts.
import type { Config } from "../../core/config.ts";
import type { RunStore } from "../../ledger/store.ts";
import { grouped } from "../../platform/maps.ts";
import { callersSpeltIn, type WorkspaceHome } from "../../services/files/workspace-folders.ts";
import { type Holding, type Kind, KINDS } from "./kinds.ts";
import { type AccessKind, homeOf, type Note, Roster } from "./roster.ts";

/** How many things there are of each kind, by its id. A kind with none is left out. */
export type Counts = Record<string, number>;

export type Held = Holding & { kind: Kind };

export interface KnownCaller {
  name: string;
  access: AccessKind;
  /** Whether this gateway has noted the name. If not, it may be a caller of one that has kept no notes. */
  isNoted: boolean;
  /** The configs of other gateways that use this store and let the name in. */
  otherGateways: string[];
  /** In milliseconds since 1970. */
  seenAt: number | undefined;
  /** In the order of `KINDS`. */
  holdings: Held[];
  notes: Note[];
}

export interface Inventory {
  /** By name, also those who have stored nothing. */
  callers: KnownCaller[];
  /** Accounts of version 0.1.0 whose owner could not be worked out. */
  unownedAccounts: number;
}

/** `asked` is a name to look for, which may be known from nowhere else. */
export async function takeInventory(config: Config, store: RunStore, asked?: string): Promise<Inventory> {
  const roster = new Roster(config, store);
  const notes = grouped((await roster.notes()).map((note) => [note.caller, note]));
  const named = new Set([...notes.keys(), ...namesIn(config)]);
  const names = new Set([
    ...named,
    ...callersSpeltIn(homeOf(config)),
    ...(asked === undefined ? [] : [asked]),
  ]);
  // A workspace belongs to one gateway, so one that still lets the name in keeps its own.
  const homesOf = (name: string): WorkspaceHome[] => [
    homeOf(config),
    ...(notes.get(name) ?? []).flatMap((note) => (roster.isInUseElsewhere(note) ? [] : note.homes)),
  ];

  const found: Held[] = [];
  for (const kind of KINDS) {
    for (const holding of await kind.find({ config, store, names: [...names], homesOf })) {
      found.push({ ...holding, kind });
      if (holding.caller !== undefined) names.add(holding.caller);
    }
  }
  const byCaller = grouped(found.map((held) => [held.caller, held]));
  const known = [...names].filter((name) => named.has(name) || byCaller.has(name));
  return {
    callers: known
      .sort()
      .map((name) => callerOf(name, byCaller.get(name) ?? [], notes.get(name) ?? [], roster)),
    unownedAccounts: byCaller.get(undefined)?.length ?? 0,
  };
}

export function countsOf(holdings: Held[]): Counts {
  const counts: Counts = {};
  for (const { kind, count } of holdings) if (count > 0) counts[kind.id] = (counts[kind.id] ?? 0) + count;
  return counts;
}

export function hasAnything({ holdings }: KnownCaller): boolean {
  return holdings.some(({ count }) => count > 0);
}

function callerOf(name: string, holdings: Held[], notes: Note[], roster: Roster): KnownCaller {
  const times = [...holdings.map(({ at = 0 }) => at), ...notes.map(({ seenAt = 0 }) => seenAt)];
  return {
    name,
    access: roster.accessOf(name, notes),
    isNoted: notes.some((note) => roster.isOwn(note)),
    otherGateways: notes.filter((note) => roster.isInUseElsewhere(note)).map(({ gateway }) => gateway),
    seenAt: times.reduce((a, b) => Math.max(a, b), 0) || undefined,
    holdings,
    notes,
  };
}

function namesIn({ settings: { http, policies } }: Config): string[] {
  const { tokens, admins = [], approvers = [] } = http;
  return [...Object.keys(tokens), ...admins, ...approvers, ...policies.flatMap(({ caller }) => caller ?? [])];
}
