// The two forms in which a system states a time zone: a TZif file (RFC 8536), and a rule as in the TZ variable.
import type { Period, YearlyChange, Zone, ZoneRule } from "../core/zone.ts";

const HEADER_BYTES = 44;
const TYPE_BYTES = 6;
const HOUR_SECONDS = 3600;

const NAME = String.raw`([A-Za-z]{3,}|<[\w+-]+>)`;
const TIME = String.raw`([+-]?\d+(?::\d+){0,2})`;
const CHANGE = String.raw`,(M\d+\.\d\.\d|J?\d+)(?:/${TIME})?`;
const RULE = new RegExp(`^${NAME}${TIME}(?:${NAME}${TIME}?(?:${CHANGE}${CHANGE})?)?$`);

/** Throws unless `file` is whole, and of version 2 or later. */
export function parseTzif(file: Buffer): Zone {
  if (!/^TZif[2-9]/.test(file.toString("latin1", 0, 5))) throw new Error("It is no time zone file.");
  // The file first says everything with times of 4 bytes, and then again with times of 8.
  const second = file.subarray(layoutOf(file, 4).end);
  const { indicesAt, typesAt, namesAt, end } = layoutOf(second, 8);
  const periodOf = (type: number): Period => {
    const at = typesAt + type * TYPE_BYTES;
    const nameAt = namesAt + second.readUInt8(at + 5);
    return {
      offsetSeconds: second.readInt32BE(at),
      isDaylight: second.readUInt8(at + 4) === 1,
      abbreviation: second.toString("latin1", nameAt, second.indexOf(0, nameAt)),
    };
  };
  const types = [...second.subarray(indicesAt, typesAt)];
  return {
    starts: types.map((_, index) => Number(second.readBigInt64BE(HEADER_BYTES + index * 8))),
    periods: [0, ...types].map(periodOf),
    rule: parseRule(second.toString("latin1", end).trim()),
  };
}

function layoutOf(
  block: Buffer,
  timeBytes: number,
): Record<"indicesAt" | "typesAt" | "namesAt" | "end", number> {
  const count = (index: number): number => block.readUInt32BE(20 + 4 * index);
  const [flags, leapSeconds, starts] = [count(0) + count(1), count(2), count(3)];
  const indicesAt = HEADER_BYTES + starts * timeBytes;
  const typesAt = indicesAt + starts;
  const namesAt = typesAt + count(4) * TYPE_BYTES;
  return { indicesAt, typesAt, namesAt, end: namesAt + count(5) + leapSeconds * (timeBytes + 4) + flags };
}

/** Reads text such as "CET-1CEST,M3.5.0,M10.5.0/3". Its offsets count westward. */
export function parseRule(text: string): ZoneRule | undefined {
  const [, name, offset, daylightName, daylightOffset, fromDay, fromTime, untilDay, untilTime] =
    RULE.exec(text) ?? [];
  if (!name || !offset) return undefined;
  const standard = namedPeriod(name, -secondsOf(offset), false);
  if (!daylightName) return { standard };
  const offsetSeconds = daylightOffset ? -secondsOf(daylightOffset) : standard.offsetSeconds + HOUR_SECONDS;
  const daylight = {
    period: namedPeriod(daylightName, offsetSeconds, true),
    // Without dates, C libraries take those of the United States.
    from: changeOf(fromDay ?? "M3.2.0", fromTime),
    until: changeOf(untilDay ?? "M11.1.0", untilTime),
  };
  return { standard, daylight };
}

function namedPeriod(name: string, offsetSeconds: number, isDaylight: boolean): Period {
  return { offsetSeconds, isDaylight, abbreviation: name.replaceAll(/[<>]/g, "") };
}

function changeOf(day: string, time = "2"): YearlyChange {
  return { day, atSeconds: secondsOf(time) };
}

function secondsOf(time: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = time.split(":").map((part) => Math.abs(Number(part)));
  return (time.startsWith("-") ? -1 : 1) * (hours * HOUR_SECONDS + minutes * 60 + seconds);
}
