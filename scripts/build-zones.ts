// Turns moment-timezone's copy of the IANA database into the `tzdata` package that Python's
// `zoneinfo` looks for. Only the result is installed.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { zipSync, type Zippable } from "fflate";
import moment from "moment-timezone";

/** A stretch of time with one offset. The first starts at minus infinity. */
interface Period {
  startSeconds: number;
  offsetSeconds: number;
  abbreviation: string;
}

const DAY_SECONDS = 24 * 3600;
const YEAR_SECONDS = 366 * DAY_SECONDS;

export function buildZones(file: string): void {
  const names = moment.tz.names();
  const files: Zippable = {
    "tzdata/__init__.py": new Uint8Array(),
    "tzdata/LICENSE": readFileSync(createRequire(import.meta.url).resolve("moment-timezone/LICENSE")),
    "tzdata/zones": Buffer.from(names.join("\n")),
  };
  for (const name of names) {
    files[`tzdata/zoneinfo/${name}`] = tzif(periodsOf(name));
    files[`tzdata/zoneinfo/${name.replace(/[^/]+$/, "__init__.py")}`] = new Uint8Array();
  }
  writeFileSync(file, zipSync(files, { level: 1 }));
}

function periodsOf(name: string): Period[] {
  const { abbrs, offsets, untils } = moment.tz.zone(name)!;
  return abbrs.map((abbreviation, index) => ({
    startSeconds: Math.round((untils[index - 1] ?? -Infinity) / 1000),
    offsetSeconds: Math.round(-offsets[index]! * 60),
    abbreviation,
  }));
}

/**
 * The source does not mark daylight saving time. It shows in the name (daylight, war or peace time),
 * or in clocks that went forward and were back within a year.
 */
function isDaylight(periods: Period[], index: number): boolean {
  const { offsetSeconds, abbreviation } = periods[index]!;
  if (/^[A-Z]+[DWP]T$/.test(abbreviation)) return true;
  const startOf = (other: number): number => periods[other]?.startSeconds ?? Infinity;
  // A jump of about a day crosses the date line.
  const isBehind = (other: number): boolean =>
    (offsetSeconds - periods[other]!.offsetSeconds + DAY_SECONDS * 1.5) % DAY_SECONDS > DAY_SECONDS / 2;
  let [first, next] = [index, index + 1];
  while (startOf(next) - startOf(first) < YEAR_SECONDS) {
    if (!isBehind(first - 1)) first--;
    else if (!isBehind(next)) next++;
    else return true;
  }
  return false;
}

/** Version 2 of the format of RFC 8536, with an empty version 1 block and no rule for later years. */
function tzif(periods: Period[]): Buffer {
  const abbreviations = [...new Set(periods.map(({ abbreviation }) => `${abbreviation}\0`))].join("");
  const typeOfPeriod = periods.map(({ offsetSeconds, abbreviation }, index) =>
    [offsetSeconds, Number(isDaylight(periods, index)), abbreviations.indexOf(`${abbreviation}\0`)].join(),
  );
  const types = [...new Set(typeOfPeriod)];
  const starts = BigInt64Array.from(periods.slice(1), ({ startSeconds }) => BigInt(startSeconds));
  return Buffer.concat([
    header(0, 0, 0),
    header(starts.length, types.length, abbreviations.length),
    Buffer.from(starts.buffer).swap64(),
    Buffer.from(typeOfPeriod.slice(1).map((type) => types.indexOf(type))),
    ...types.map(typeRecord),
    Buffer.from(`${abbreviations}\n\n`),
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
