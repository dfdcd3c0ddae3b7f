// What a JavaScript worker's walls let through. It opens files and sockets itself, with no gateway between.
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Config } from "../../core/config.ts";
import { CodemodeError } from "../../core/errors.ts";
import { userFolders } from "../../core/paths.ts";
import { fold, isWithin, realLocation } from "../../files/host-paths.ts";
import { hasProtectedName, packageFolders } from "../../files/protection.ts";
import { CALLERS } from "../../files/workspace.ts";
import { NOT_PUBLIC } from "../../network/reach.ts";
import type { Grants } from "../../sandbox/deno.ts";
import { entrypointOf } from "./entrypoint.ts";
import type { Order } from "./worker.ts";

/** Deno takes no IPv6 subnets. */
const NOT_INTERNET = [
  ...NOT_PUBLIC.filter((subnet) => !subnet.includes(":")),
  "[::1]",
  "[::]",
  "[fd00:ec2::254]",
];

export function grantsOf(
  { path, capabilities }: Order,
  workspace: string | undefined,
  config: Config,
): Grants {
  const { write, net, env } = capabilities;
  const { outputDir } = config.settings;
  const own = workspace === undefined ? [] : [workspace];
  const code = [dirname(path), ...packageFolders(path).filter(existsSync)].map((each) => realLocation(each));
  // A team's workspaces, or codemode's own files, may lie below the tool's folder.
  const hidden = [...Object.values(userFolders()), ...(outputDir ? [join(outputDir, CALLERS)] : [])]
    .map((folder) => realLocation(folder))
    .filter((folder) => [...code, ...own].some((open) => open !== folder && isWithin(open, folder)));
  if (write && workspace) checkHoldsNoPowers(workspace, config);
  return {
    read: [...code, ...own],
    hidden,
    write: write ? own : [],
    ...(net === true || net.includes("*") ? { net: true, closedNet: NOT_INTERNET } : { net }),
    env,
    loadsPackages: true,
  };
}

/** No guard sees these writes, and a script chooses the tool's arguments. */
function checkHoldsNoPowers(workspace: string, { files, settings }: Config): void {
  const modules = Object.entries(settings.tools).map(([name, tool]) => entrypointOf(name, tool).file);
  const powers = [...modules, ...files.map(({ path }) => path), ...Object.values(userFolders())];
  const atTop = readdirSync(workspace).map((name) => join(workspace, name));
  const held =
    powers.find((path) => isWithin(workspace, realLocation(path))) ??
    atTop.find((path) => hasProtectedName(fold(path)));
  if (held) {
    throw new CodemodeError(
      "config",
      `A JavaScript tool may not write in ${workspace}, since it could change ${held}. ` +
        'Give the "outputDir" setting a folder of its own.',
    );
  }
}
