import { diffLines } from "diff";
import { messageOf } from "../../platform/errors.ts";
import { comparePins } from "../../catalog/discovery/loading.ts";
import type { ToolChange } from "../../core/source.ts";
import { count } from "../../platform/text.ts";
import type { ConfigFlags } from "./config-flags.ts";
import { openCodeMode } from "./open.ts";
import { confirm, print, tell } from "./terminal.ts";

/** Shows the changes to servers' tools that wait for the user, and accepts them on a yes. */
export async function reviewToolChanges(flags: ConfigFlags, yes: boolean | undefined): Promise<void> {
  await using codemode = openCodeMode(flags, { gatewayLog: undefined });
  // `doctor` reports a config that does not load.
  const gateway = await codemode.gateway.catch(() => undefined);
  if (!gateway) return;
  const { sources, settings } = gateway;
  if (settings.pinTools)
    await Promise.all(
      sources.map((source) => source.load().catch((error: unknown) => tell(messageOf(error)))),
    );
  await comparePins(sources);
  const changes = sources.flatMap(
    (source) => source.listing()?.changes?.map((change) => ({ ...change, server: source.name })) ?? [],
  );
  if (changes.length === 0) return;
  for (const change of changes)
    print([JSON.stringify(`${change.server}.${change.tool}`), ...linesOf(change)].join("\n"));
  const tools = count(changes.length, "new or changed tool");
  if (await confirm(`Accept ${tools}?`, yes)) {
    for (const change of changes) await change.accept();
    tell(`Accepted ${tools}.`);
  } else {
    tell("No change was accepted.");
    process.exitCode = 1;
  }
}

function linesOf({ before, after }: ToolChange): string[] {
  return diffLines(before && `${before}\n`, `${after}\n`).flatMap(({ added, removed, value }) =>
    value
      .trimEnd()
      .split("\n")
      .map((line) => `${added ? "+" : removed ? "-" : " "} ${line}`),
  );
}
