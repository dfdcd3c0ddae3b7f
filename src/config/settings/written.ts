import type { HttpSettings, Mount, PolicyRules, Settings } from "../../core/settings.ts";

/** A folder, or a folder with its mode. */
export type WrittenMount = string | (Pick<Mount, "path"> & Partial<Mount>);

/** Values by name, or the names of the gateway's own variables to pass on. */
export type WrittenEnvironment = Record<string, string | number | boolean> | string[];

export interface WrittenTool {
  entrypoint: string;
  description?: string;
  warm?: boolean;
  capabilities?: { write?: boolean; net?: boolean | string[]; env?: WrittenEnvironment };
}

/** Settings as users write them. schemas/settings.json describes each. */
export interface WrittenSettings extends Partial<
  Omit<Settings, "mounts" | "allowNet" | "env" | "tools" | "policies" | "http">
> {
  $schema?: string;
  /** HTTP APIs by name, as docs/apis.md describes them. */
  apis?: Record<string, object>;
  mounts?: Record<string, WrittenMount> | WrittenMount[];
  allowNet?: boolean | string[];
  env?: WrittenEnvironment;
  tools?: Record<string, string | WrittenTool>;
  policy?: Partial<PolicyRules>;
  http?: Partial<HttpSettings> & { policies?: Record<string, Partial<PolicyRules>> };
}
