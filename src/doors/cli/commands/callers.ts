import type { Command } from "commander";
import { loadConfig } from "../../../config/load.ts";
import type { Config } from "../../../core/config.ts";
import { CodemodeError, usageError } from "../../../core/errors.ts";
import { AuditLog } from "../../../ledger/audit/writer.ts";
import { removeCaller, untilNewJwtsCount } from "../../../ledger/removals/remove-caller.ts";
import { openStore, type RunStore } from "../../../ledger/store.ts";
import { count } from "../../../platform/text.ts";
import { disownUnlabelled } from "../../../state/accounts.ts";
import { nearest } from "../../../validation/near.ts";
import { eraseCaller } from "../../callers/erase.ts";
import {
  type Counts,
  countsOf,
  hasAnything,
  type KnownCaller,
  takeInventory,
} from "../../callers/inventory.ts";
import type { AccessKind } from "../../callers/roster.ts";
import { countsText, nameText, sharingText } from "../../callers/wording.ts";
import { addConfigFlags, type CommonFlags, configOptions } from "../config-flags.ts";
import { table } from "../table.ts";
import { canPrompt, confirm, print, printJson, tell } from "../terminal.ts";

const ACCESS_TEXTS: Record<AccessKind, string> = {
  token: "token",
  jwt: "JWT",
  removed: "removed",
  elsewhere: "another gateway",
  unknown: "unknown",
};

export function define(command: Command): void {
  addConfigFlags(command)
    .description("List the callers of a team gateway who have stored anything, or delete what one has.")
    .option("--json", "print JSON")
    .action((flags: CommonFlags) => withStore(flags, (config, store) => list(config, store, flags)));
  command
    .command("remove")
    .description("Stop a caller's runs, and delete all that is stored under their name.")
    .argument("<name>", "as `codemode callers` shows it")
    .option("-y, --yes", "do not ask first")
    .configureHelp({ showGlobalOptions: true })
    .action((name: string, _own: unknown, self: Command) => {
      const flags: CommonFlags = self.optsWithGlobals();
      return withStore(flags, (config, store) => remove(name, config, store, flags));
    });
}

async function withStore(
  flags: CommonFlags,
  work: (config: Config, store: RunStore) => Promise<void>,
): Promise<void> {
  const config = await loadConfig({ ...configOptions(flags), withoutHttpSecrets: true });
  // A file that was not loaded may be the one that names the store or the tokens.
  for (const { message, server } of config.problems) if (!server) tell(message);
  const store = openStore(
    () => config.settings,
    (level, message) => level !== "debug" && tell(message),
  );
  try {
    await work(config, store);
  } finally {
    store.takeNotices();
    await store.close();
  }
}

async function list(config: Config, store: RunStore, { json }: CommonFlags): Promise<void> {
  const { callers, unownedAccounts } = await takeInventory(config, store);
  const rows = callers.filter(hasAnything).map(({ name, access, seenAt, holdings, otherGateways }) => ({
    name,
    access,
    lastSeen: seenAt === undefined ? null : new Date(seenAt).toISOString(),
    stored: countsOf(holdings),
    otherGateways,
  }));
  const cells = rows.map(({ name, access, lastSeen, stored, otherGateways }) => [
    nameText(name),
    ACCESS_TEXTS[access] + (otherGateways.length > 0 ? ` (in ${otherGateways.join(", ")})` : ""),
    lastSeen?.replace(/\.\d+/, "") ?? "unknown",
    countsText(stored),
  ]);
  if (json) printJson(rows);
  else if (rows.length > 0) print(table([["NAME", "ACCESS", "LAST SEEN", "STORED"], ...cells]).join("\n"));
  else
    tell("No caller has stored anything. If the gateway has a config of its own, name that with --config.");
  if (store.kind === "memory")
    tell("The store is in the gateway's memory, so its runs and accounts are not listed.");
  if (unownedAccounts > 0) {
    const which = count(unownedAccounts, "account");
    tell(
      `The store has ${which} from version 0.1.0 with no known owner. None works for a name that you remove.`,
    );
  }
}

async function remove(given: string, config: Config, store: RunStore, flags: CommonFlags): Promise<void> {
  const caller = await callerNamed(given, config, store);
  const { name, otherGateways } = caller;
  const who = nameText(name);
  if (canPrompt() && !flags.yes) {
    const stored = countsText(countsOf(caller.holdings)) || "nothing so far";
    tell(`This stops the runs of ${who}, and deletes for good what they have stored: ${stored}.`);
    if (otherGateways.length > 0) tell(sharingText(otherGateways));
    if (!(await confirm("Delete it?", false))) throw new CodemodeError("cancelled", "Nothing was deleted.");
  }

  const { deleted, failures } = await eraseCaller(config, store, caller);
  await conclude(name, deleted, config, store);
  const what = countsText(deleted);
  if (flags.json) printJson({ name, access: caller.access, deleted, otherGateways, failures });
  else print(what ? `Deleted what ${who} had stored: ${what}.` : `Nothing of ${who} was found to delete.`);
  if (store.kind === "memory")
    tell("A gateway that runs has also deleted their runs and accounts from its memory.");
  for (const advice of adviceAfter(caller)) tell(advice);
  if (failures.length === 0) return;
  const message = [`Some of what ${who} has stored is still there:`, ...failures].join("\n  ");
  throw new CodemodeError("os", `${message}\nMend that, and run this again before anyone is given the name.`);
}

/** Records a removal. When this resolves, a JWT that is issued from then on lets the name in. */
async function conclude(name: string, deleted: Counts, config: Config, store: RunStore): Promise<void> {
  if (config.settings.audit) {
    const audit = new AuditLog(config.secrets, (_level, message) => tell(message), config.settings);
    audit.recordRemoval(name, deleted);
    audit.close();
  }
  if (config.settings.http.jwt) await untilNewJwtsCount(store, name);
}

async function callerNamed(given: string, config: Config, store: RunStore): Promise<KnownCaller> {
  const { callers, unownedAccounts } = await takeInventory(config, store, given);
  const caller =
    callers.find(({ name }) => nameText(name) === given) ?? callers.find(({ name }) => name === given);
  if (caller) return caller;
  const near = nearest(given, callers).map(({ name }) => nameText(name));
  // One of those accounts may be this name's, for an entry that is not in the config now.
  if (unownedAccounts > 0) await disownUnlabelled(store.vault, given);
  // Someone who has stored nothing may still hold a JWT.
  const { jwt } = config.settings.http;
  if (jwt) {
    await removeCaller(store, given, async () => {});
    await conclude(given, {}, config, store);
  }
  throw usageError(
    [
      `No caller ${nameText(given)} is known, so nothing was deleted.`,
      ...(near.length > 0 ? [`Did you mean ${near.join(" or ")}?`] : []),
      ...(unownedAccounts > 0
        ? ["Any account that version 0.1.0 stored for that name no longer works."]
        : []),
      ...(jwt ? ["Any JWT that has been issued for that name no longer works."] : []),
      "`codemode callers` lists the callers. Give both commands the gateway's --config.",
    ].join(" "),
  );
}

function adviceAfter({ name, access, otherGateways }: KnownCaller): string[] {
  const who = nameText(name);
  const advice = otherGateways.map(
    (config) => `The gateway of ${config} may still let ${who} in, so their workspace there stays.`,
  );
  if (access === "token")
    advice.push(`The token of ${who} still lets them in. Take it out of "http.tokens".`);
  if (access === "jwt")
    advice.push(`${who} can still get in with a new JWT. To keep them out, remove them at your provider.`);
  return advice;
}
