// While a team gateway runs, it keeps the roster up to date, and warns of what removed callers have left.
import type { Config } from "../../core/config.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Caller } from "../../runs/callers/caller.ts";
import type { Run } from "../../runs/lifecycle/run.ts";
import { homeOf, Roster } from "./roster.ts";
import { leftoverWarnings } from "./warnings.ts";

/** A caller's runs say exactly when they were seen. The note is for when those have expired. */
const NOTE_EVERY_MS = 3_600_000;

/** Goes on until the result is called. No request waits for it. */
export function keepRoster(gateway: Gateway): () => void {
  const { store, log, executor } = gateway;
  let current = new Roster(gateway.config, store);
  let noted = new WeakMap<Caller, number>();
  let warned = new Set<string>();
  /** The parts of the config that the last review went by. */
  let reviewedBasis: string | undefined;
  let queue: Promise<void> = Promise.resolve();
  let isStopped = false;

  function inTurn(work: () => Promise<void>): void {
    queue = queue
      .then(() => (isStopped ? undefined : work()))
      .catch((error: unknown) => {
        if (!isStopped) log("warning", `What callers have stored was not looked at. ${messageOf(error)}`);
      });
  }

  async function review(config: Config, roster: Roster, earlier: Roster): Promise<void> {
    await roster.takeOver(earlier.gateway);
    await roster.noteTokens();
    const warnings = await leftoverWarnings(config, store);
    for (const [caller, warning] of warnings) if (!warned.has(caller)) log("warning", warning, { caller });
    warned = new Set(warnings.keys());
  }

  function onChange(): void {
    const { config } = gateway;
    const { tokens, jwt } = config.settings.http;
    const earlier = current;
    const roster = new Roster(config, store);
    const basis = JSON.stringify([Object.keys(tokens), jwt, homeOf(config), roster.gateway]);
    if (basis === reviewedBasis) return;
    reviewedBasis = basis;
    current = roster;
    noted = new WeakMap();
    inTurn(() => review(config, roster, earlier));
  }

  function onRunEnd(_run: Run, caller: Caller): void {
    const { name } = caller;
    // A caller whose token was just removed must not be noted as one who came with a JWT.
    if (name === undefined || caller.dismissal) return;
    if (performance.now() - (noted.get(caller) ?? -Infinity) < NOTE_EVERY_MS) return;
    noted.set(caller, performance.now());
    const roster = current;
    inTurn(() => roster.noteSeen(name));
  }

  gateway.listeners.add(onChange);
  executor.observers.add(onRunEnd);
  onChange();
  return () => {
    isStopped = true;
    gateway.listeners.delete(onChange);
    executor.observers.delete(onRunEnd);
  };
}
