// What a JavaScript worker may do. Deno enforces it, since the worker opens files and sockets without the gateway.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Config } from "../../core/config.ts";
import { realLocation } from "../../platform/disk.ts";
import { userFolders } from "../../platform/paths.ts";
import { isWithin } from "../../services/files/host-paths.ts";
import { packageFolders } from "../../services/files/protection.ts";
import { CALLERS } from "../../services/files/workspace-folders.ts";
import { NOT_PUBLIC } from "../../services/network/reach.ts";
import type { Permissions } from "../../sandbox/deno.ts";
import type { Order } from "./entrypoint.ts";
import { sealedNamesIn } from "./sealed-names.ts";

/** Deno takes no IPv6 subnets. */
const NOT_INTERNET = [
  ...NOT_PUBLIC.filter((subnet) => !subnet.includes(":")),
  "[::1]",
  "[::]",
  "[fd00:ec2::254]",
];

/** A team's workspaces, or codemode's own files, may lie below a folder that the tool can read. */
export function hiddenFolders({ settings: { outputDir } }: Config): string[] {
  const folders = [...Object.values(userFolders()), ...(outputDir ? [join(outputDir, CALLERS)] : [])];
  return folders.map((folder) => realLocation(folder));
}

export function grantsOf(
  { path, capabilities }: Order,
  workspace: string | undefined,
  config: Config,
): Permissions {
  const { write, net, env } = capabilities;
  const own = workspace === undefined ? [] : [workspace];
  const code = [dirname(path), ...packageFolders(path).filter(existsSync)].map((each) => realLocation(each));
  const hidden = hiddenFolders(config).filter((folder) =>
    [...code, ...own].some((open) => open !== folder && isWithin(open, folder)),
  );
  // A tool that may write gets a copy of the workspace, which holds no sealed file.
  const direct = [realLocation(dirname(path)), ...(write ? [] : own)];
  return {
    read: [...code, ...own],
    hidden: [...hidden, ...sealedNamesIn(direct, config)],
    write: write ? own : [],
    ...(net === true || net.includes("*") ? { net: true, closedNet: NOT_INTERNET } : { net }),
    env,
    loadsPackages: true,
  };
}
