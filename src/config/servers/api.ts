import { pathToFileURL } from "node:url";
import type { ApiConfig } from "../../core/config.ts";
import { configError } from "../../core/errors.ts";
import { isObject } from "../../platform/json.ts";
import { nearest } from "../../validation/near.ts";
import { isPlainValue } from "../plain-values.ts";
import type { Entry } from "../content.ts";
import { statsOf } from "../../platform/disk.ts";
import { absolutePath, type Scope } from "../variables.ts";
import { Fields, mistyped } from "./fields.ts";
import { overridesOf, timeoutsOf } from "./server.ts";
import { withOwnership } from "./ownership.ts";
import { httpTransport, webAddress } from "./transport.ts";

/** No host reads these entries, so a key that is not among these is a mistake. */
const KEYS = `openapi graphql schema baseUrl security headers headersHelper oauth credentials
  includeTools excludeTools parallel readOnly repeatable volatile errorPatterns profile
  timeout callTimeout startTimeout disabled enabled description`.split(/\s+/);

/** An entry under `apis` in its normal form, or nothing where it is switched off. */
export function apiOf({ name, value, dialect }: Entry, scope: Scope): ApiConfig | undefined {
  if (!isObject(value)) throw mistyped(name, 'an object with an "openapi" or a "graphql"', value);
  const fields = new Fields(value, scope);
  if (fields.flag("disabled") === true || fields.flag("enabled") === false) return undefined;
  if (name.trim() === "") throw configError("it needs a name.");
  const unknown = Object.keys(value).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) {
    const [meant] = nearest(unknown, KEYS);
    const advice = meant ? `Did you mean "${meant}"?` : "See docs/apis.md for the keys.";
    throw configError(`"${unknown}" is no key of an API. ${advice}`);
  }
  if (!value.openapi === !value.graphql)
    throw configError('it needs either an "openapi" or a "graphql". Give it one.');

  const kind = value.openapi ? "openapi" : "graphql";
  const baseKey = kind === "openapi" ? "baseUrl" : "graphql";
  const baseUrl = value[baseKey] ? webAddress(fields, baseKey) : undefined;
  const { description, stamp } = descriptionOf(fields, kind === "openapi" ? "openapi" : "schema");
  if (kind === "openapi" && !description) throw configError('its "openapi" is empty.');
  const security = fields.map("security");
  // Some APIs describe the account that goes with a key as a security scheme of its own.
  for (const [scheme, held] of Object.entries(security))
    if (!/e-?mail$/i.test(scheme) || !isPlainValue(scheme, held)) scope.findings.secret("secret", held);
  const api: ApiConfig = {
    name,
    kind,
    description,
    stamp,
    baseUrl,
    security,
    transport: httpTransport("http", baseUrl ?? description ?? "", fields),
    callTimeoutMs: timeoutsOf(fields, dialect).callTimeoutMs,
    ...overridesOf(fields),
  };
  return withOwnership(api, fields);
}

function descriptionOf(fields: Fields, key: string): Pick<ApiConfig, "description" | "stamp"> {
  const written = fields.text(key)?.trim();
  if (!written) return {};
  if (/^https?:/i.test(written)) {
    fields.scope.findings.secret("", written);
    return { description: webAddress(fields, key) };
  }
  const path = absolutePath(written, fields.scope.folder);
  const stats = statsOf(path);
  // As a config file it is watched, and no script can rewrite it through a mount.
  fields.scope.findings.file(path, stats ? "loaded" : "missing");
  if (!stats) throw configError(`"${key}" names ${path}, which does not exist. Check the path.`);
  return { description: pathToFileURL(path).href, stamp: `${stats.size} ${stats.ctimeMs}` };
}
