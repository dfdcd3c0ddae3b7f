// What `doctor` finds of one server. The state comes from `doctor`'s own try. A gateway's last failure is shown beside it.
import type { Config } from "../../core/config.ts";
import { CodemodeError } from "../../core/errors.ts";
import {
  type Health,
  healthAfter,
  isDown,
  prevailing,
  type UseOutcome,
  type Use,
} from "../../core/health.ts";
import { shownName } from "../../core/source-health.ts";
import type { ToolSource } from "../../core/source.ts";
import type { Vault } from "../../core/store.ts";
import { messageOf } from "../../platform/errors.ts";
import { type RefusedAccount, refusedAccounts } from "../../sources/accounts/refused.ts";

export interface ServerCheck {
  name: string;
  file?: string;
  state: UseOutcome["state"] | "not loaded" | "for each caller";
  /** The time of that state, in ISO 8601. */
  at?: string;
  tools?: number;
  profile?: string;
  startMs?: number;
  /** How a gateway's last use of it failed. */
  gateway?: Health;
  refusedAccounts?: Omit<RefusedAccount, "server">[];
}

export interface Findings {
  problems: string[];
  warnings: string[];
}

export async function checkServer(source: ToolSource, findings: Findings): Promise<ServerCheck> {
  const stored = await source.storedFailure?.();
  const tried = await tryServer(source, stored, findings);
  const isSameUse = stored && tried.at === healthAfter(stored).at;
  if (stored && !isSameUse) findings.warnings.push(besideTry(source, stored, tried));
  return { ...tried, gateway: stored && healthAfter(stored) };
}

function besideTry(source: ToolSource, stored: Use, { state }: ServerCheck): string {
  if (state !== "ready" && state !== "reachable") return gatewayFailureText(source, stored);
  const now = `The server "${source.name}" answered doctor just now, so this earlier failure may be over.`;
  return `${now} ${gatewayFailureText(source, stored)}\nThis warning ends when a gateway next uses it without a failure.`;
}

async function tryServer(
  source: ToolSource,
  stored: Use | undefined,
  { problems, warnings }: Findings,
): Promise<ServerCheck> {
  const { name } = source;
  try {
    // Some servers list their tools to anyone, so the start alone would pass a key that a call has found refused.
    const { key } = await source.lastUses!();
    const probed = await source.probe!({ testsKey: (key ?? stored)?.state === "refused" });
    const tools = (await source.load()).tools.filter((tool) => !tool.synthetic).length;
    const status = source.status();
    const startMs = "startMs" in status ? Math.round(status.startMs) : undefined;
    const use = prevailing(stored, (await source.lastUses!()).last ?? probed);
    const { state, reason, at } = use;
    if (use === stored) problems.push(untestedText(source, stored));
    else if (reason) (isDown(state) ? problems : warnings).push(reason);
    const { profile } = source.listing() ?? {};
    return { name, state, at: new Date(at).toISOString(), tools, startMs, profile };
  } catch (error) {
    if (error instanceof CodemodeError && error.details.needsAccount)
      return { name, state: "for each caller" };
    problems.push(messageOf(error));
    const { last } = await source.lastUses!();
    return { name, state: last?.state === "refused" ? "refused" : "failed", at: new Date().toISOString() };
  }
}

function untestedText(source: ToolSource, refusal: Use): string {
  const now = `The server "${source.name}" answered doctor just now, but that did not test its key.`;
  return `${now} ${gatewayFailureText(source, refusal)}\nIf the key has been mended since, the next call that works ends this.`;
}

/** A host's gateway may have another environment than `doctor`, and only it makes calls. */
export function gatewayFailureText(source: ToolSource, { state, reason, kind, at }: Use): string {
  return `A gateway's last use of "${shownName(source)}" was ${USES[kind]} at ${localTime(at)}, with the outcome "${state}". ${reason}`;
}

const USES: Record<Use["kind"], string> = {
  start: "a start",
  check: "a check",
  call: "a call",
  connection: "an open connection",
};

/** Adds to each server the callers whose key it has refused. */
export async function withRefusedAccounts(
  checks: ServerCheck[],
  config: Config,
  vault: Vault,
  { warnings }: Findings,
): Promise<ServerCheck[]> {
  // A store that cannot be read is reported as a problem of its own.
  const refused = await refusedAccounts(config, vault).catch((): RefusedAccount[] => []);
  for (const { server, caller, at } of refused) {
    const whose = caller === undefined ? "your account" : `the account of "${caller}"`;
    const step = "Its owner can connect it again on the console's Accounts page.";
    warnings.push(`The server "${server}" refused ${whose} at ${localTime(at)}. ${step}`);
  }
  return checks.map((check) => {
    const own = refused.filter(({ server }) => server === check.name);
    return own.length > 0
      ? { ...check, refusedAccounts: own.map(({ caller, at }) => ({ caller, at })) }
      : check;
  });
}

/** As in "2027-03-01 14:05:09". */
export function localTime(at: number | string): string {
  return new Date(at).toLocaleString("sv");
}
