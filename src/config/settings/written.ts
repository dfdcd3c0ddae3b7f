import type { JsonObject } from "../../core/json.ts";
import type { Limits } from "../../core/limits.ts";
import type { HttpSettings, LlmSettings, Mount, PolicyRules } from "../../core/settings.ts";

/** A folder, or a folder with its mode. */
export type WrittenMount = string | (Pick<Mount, "path"> & Partial<Mount>);

/** Values by name, or the names of the gateway's own variables to pass on. */
export type WrittenEnvironment = Record<string, string | number | boolean> | string[];

export interface WrittenTool {
  entrypoint: string;
  description?: string;
  capabilities?: { write?: boolean; net?: boolean | string[]; env?: WrittenEnvironment };
}

/** Settings as users write them. schemas/settings.json describes each. */
export interface WrittenSettings extends Partial<Limits> {
  $schema?: string;
  state?: "session" | "fresh";
  outputDir?: string;
  files?: string[];
  mounts?: Record<string, WrittenMount> | WrittenMount[];
  allowNet?: boolean | string[];
  packages?: string[];
  autoLoadPackages?: boolean | string[];
  pyodideMirror?: string;
  packageIndex?: string;
  env?: WrittenEnvironment;
  globals?: JsonObject;
  typeCheck?: boolean;
  denoPath?: string;
  tools?: Record<string, string | WrittenTool>;
  policy?: Partial<PolicyRules>;
  readOnly?: boolean;
  audit?: boolean;
  http?: Partial<Omit<HttpSettings, "policies">> & { policies?: Record<string, Partial<PolicyRules>> };
  llm?: LlmSettings;
}
