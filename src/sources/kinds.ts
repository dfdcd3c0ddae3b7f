import { builtInKind } from "./builtin/kind.ts";
import { entryKind } from "./entries.ts";
import { entrypointKind } from "./entrypoints/source.ts";
import { type HostGiven, hostKind } from "./host/tools.ts";
import type { SourceKind } from "./kind.ts";
import { type InProcessGiven, inProcessKind } from "./mcp/in-process.ts";
import { scriptsKind } from "./scripts/kind.ts";

export type Given = HostGiven & InProcessGiven;

/** Every kind of source. Where two declare the same name, the earlier one has it. */
export const SOURCE_KINDS: SourceKind<Given>[] = [
  hostKind,
  inProcessKind,
  entryKind,
  entrypointKind,
  builtInKind,
  scriptsKind,
];
