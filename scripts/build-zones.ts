// Makes the `tzdata` package that Python's `zoneinfo` looks for. Offsets and names are moment-timezone's copy of
// the IANA database. That copy does not mark daylight time and ends in 2499, and zone-facts.txt makes up for both.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { zipSync, type Zippable } from "fflate";
import moment from "moment-timezone";
import type { Period } from "../src/core/zone.ts";

/** The first starts at minus infinity. */
type DatedPeriod = Period & { startSeconds: number };

export function buildZones(file: string): void {
  const [heading = "", , ...lines] = readFileSync("scripts/zone-facts.txt", "utf8").trim().split(/\r?\n/);
  if (!heading.includes(moment.tz.dataVersion))
    throw new Error(`moment-timezone has release ${moment.tz.dataVersion}. Run scripts/zone-facts.py again.`);
  const files: Zippable = {
    "tzdata/__init__.py": new Uint8Array(),
    "tzdata/LICENSE": readFileSync(createRequire(import.meta.url).resolve("moment-timezone/LICENSE")),
    "tzdata/zones": Buffer.from(moment.tz.names().join("\n")),
  };
  for (const line of lines) {
    const [names = "", rule = "", ruleStart = "", changes = ""] = line.split("|");
    for (const name of names.split(" ").filter((each) => moment.tz.zone(each))) {
      const periods = periodsOf(name, ruleStart ? Number(ruleStart) : -Infinity, changes);
      files[`tzdata/zoneinfo/${name}`] = tzif(periods, rule);
      files[`tzdata/zoneinfo/${name.replace(/[^/]+$/, "__init__.py")}`] = new Uint8Array();
    }
  }
  writeFileSync(file, zipSync(files, { level: 1 }));
}

/** Any time whose offset is not the standard one is daylight time. */
function periodsOf(name: string, ruleStart: number, changes: string): DatedPeriod[] {
  const { abbrs, offsets, untils } = moment.tz.zone(name)!;
  const ends = untils.map((untilMs) => Math.round(untilMs / 1000));
  const offsetOf = (index: number): number => Math.round(-offsets[index]! * 60);
  const standards = new Map([[-Infinity, offsetOf(0)]]);
  for (const [, start, offset] of changes.matchAll(/(\S+):(\S+)/g))
    standards.set(Number(start), Number(offset));
  const starts = [...new Set([...standards.keys(), ...ends, ruleStart])];
  return starts
    .filter((start) => start <= ruleStart)
    .toSorted((a, b) => a - b)
    .map((startSeconds) => {
      const index = ends.findIndex((end) => startSeconds < end);
      const [, standard] = [...standards].findLast(([start]) => start <= startSeconds)!;
      const offsetSeconds = offsetOf(index);
      return {
        startSeconds,
        offsetSeconds,
        isDaylight: offsetSeconds !== standard,
        abbreviation: abbrs[index]!,
      };
    });
}

/** Version 2 of the format of RFC 8536, with an empty version 1 block. */
function tzif(periods: DatedPeriod[], rule: string): Buffer {
  const abbreviations = [...new Set(periods.map(({ abbreviation }) => `${abbreviation}\0`))].join("");
  const typeOfPeriod = periods.map(({ offsetSeconds, isDaylight, abbreviation }) =>
    [offsetSeconds, Number(isDaylight), abbreviations.indexOf(`${abbreviation}\0`)].join(),
  );
  const types = [...new Set(typeOfPeriod)];
  const starts = BigInt64Array.from(periods.slice(1), ({ startSeconds }) => BigInt(startSeconds));
  return Buffer.concat([
    header(0, 0, 0),
    header(starts.length, types.length, abbreviations.length),
    Buffer.from(starts.buffer).swap64(),
    Buffer.from(typeOfPeriod.slice(1).map((type) => types.indexOf(type))),
    ...types.map(typeRecord),
    Buffer.from(`${abbreviations}\n${rule}\n`),
  ]);
}

function typeRecord(type: string): Buffer {
  const [offsetSeconds = 0, ...flags] = type.split(",").map(Number);
  const bytes = Buffer.from([0, 0, 0, 0, ...flags]);
  bytes.writeInt32BE(offsetSeconds);
  return bytes;
}

function header(...counts: [transitions: number, types: number, abbreviationBytes: number]): Buffer {
  const bytes = Buffer.alloc(44);
  bytes.write("TZif2");
  counts.forEach((count, index) => bytes.writeUInt32BE(count, 32 + 4 * index));
  return bytes;
}
