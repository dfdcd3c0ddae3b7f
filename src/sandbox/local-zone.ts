import { readFileSync } from "node:fs";
import { isAbsolute } from "node:path";
import { inflateRawSync } from "node:zlib";
import type { Zone } from "../core/zone.ts";
import { attempt } from "../platform/errors.ts";
import { distFile } from "../platform/paths.ts";
import { parseRule, parseTzif } from "./zone-formats.ts";

const UTC: Zone = { starts: [], periods: [{ offsetSeconds: 0, isDaylight: false, abbreviation: "UTC" }] };

/** The zone that the TZ variable names, or else the machine's. As in C, a value that names none means UTC. */
export function localZone(variable: string | undefined): Zone {
  if (variable === undefined) {
    // Windows has no such file.
    const zone = zoneInFile("/etc/localtime") ?? zoneNamed(Intl.DateTimeFormat().resolvedOptions().timeZone);
    return zone ?? UTC;
  }
  const name = variable.replace(/^:/, "");
  if (isAbsolute(name)) return zoneInFile(name) ?? UTC;
  return zoneNamed(name.replace(/^(posix|right)\//, "")) ?? { ...UTC, rule: parseRule(name) };
}

function zoneInFile(path: string): Zone | undefined {
  return attempt(() => parseTzif(readFileSync(path)));
}

/** From the archive that `zoneinfo` gets, so that the two agree. */
function zoneNamed(name: string): Zone | undefined {
  const archive = readFileSync(distFile("tzdata.zip"));
  const path = Buffer.from(`tzdata/zoneinfo/${name}`);
  // A header ends with the name's length, and that of an extra field, which is empty.
  const lengths = Buffer.alloc(4);
  lengths.writeUInt32LE(path.length);
  const at = archive.indexOf(Buffer.concat([lengths, path]));
  if (at < 0) return undefined;
  return attempt(() => parseTzif(inflateRawSync(archive.subarray(at + lengths.length + path.length))));
}
