// What is known of popular servers. Each profile is a file in `profiles/`, which docs/upstreams.md explains.
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { packageRoot } from "../platform/paths.ts";

export interface Profile {
  name: string;
  /** It is chosen for a server that gives itself one of these names, and has all of these tools. */
  matches: { names: string[]; tools: string[] };
  errorPatterns?: string[];
  repeatable?: string[];
  readOnly?: string[];
  /** By tool glob. */
  hints?: Record<string, string>;
}

let profiles: Profile[] | undefined;

export function builtInProfiles(): Profile[] {
  const folder = join(packageRoot, "profiles");
  return (profiles ??= readdirSync(folder).map((file) => ({
    name: basename(file, ".json"),
    ...JSON.parse(readFileSync(join(folder, file), "utf8")),
  })));
}
