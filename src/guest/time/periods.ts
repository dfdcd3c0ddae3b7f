// What a zone's clocks show at a moment, and the other way round. All times are in seconds since 1970.
import type { Period, YearlyChange, Zone, ZoneRule } from "../../core/zone.ts";

export const DAY_SECONDS = 24 * 3600;
const HOUR_SECONDS = 3600;
/** How far from a date the nearest standard or daylight time is looked for. glibc looks as far. */
const SEARCHED_WEEKS = 380;

export function periodAt({ starts, periods, rule }: Zone, moment: number): Period {
  const index = starts.findLastIndex((start) => start <= moment) + 1;
  return rule && index === starts.length ? periodByRule(rule, moment) : periods[index]!;
}

/** As `mktime`: `isDaylight` says by which kind of time `clock` is meant, where the caller knows. */
export function momentOf(zone: Zone, clock: number, isDaylight: boolean | undefined): number {
  const near = [clock - DAY_SECONDS, clock + DAY_SECONDS].map((moment) => periodAt(zone, moment));
  const possible = near
    .map(({ offsetSeconds }) => periodAt(zone, clock - offsetSeconds))
    .filter(({ offsetSeconds }) => periodAt(zone, clock - offsetSeconds).offsetSeconds === offsetSeconds);
  // Clocks that go back show a time twice, and clocks that go forward skip it.
  const period = possible.find((each) => each.isDaylight === isDaylight) ?? possible[0] ?? near[0]!;
  const moment = clock - period.offsetSeconds;
  if (isDaylight === undefined || isDaylight === period.isDaylight) return moment;
  for (let weeks = 1; weeks <= SEARCHED_WEEKS; weeks++) {
    for (const days of [-7 * weeks, 7 * weeks]) {
      const other = periodAt(zone, moment + days * DAY_SECONDS);
      if (other.isDaylight === isDaylight) return clock - other.offsetSeconds;
    }
  }
  return isDaylight ? moment - HOUR_SECONDS : moment + HOUR_SECONDS;
}

function periodByRule({ standard, daylight }: ZoneRule, moment: number): Period {
  if (!daylight) return standard;
  const year = new Date((moment + standard.offsetSeconds) * 1000).getUTCFullYear();
  const from = clockOf(daylight.from, year) - standard.offsetSeconds;
  const until = clockOf(daylight.until, year) - daylight.period.offsetSeconds;
  // In the south, daylight time spans the new year.
  const isDaylight = from < until ? from <= moment && moment < until : from <= moment || moment < until;
  return isDaylight ? daylight.period : standard;
}

function clockOf({ day, atSeconds }: YearlyChange, year: number): number {
  const numbers = day.replace(/^[MJ]/, "").split(".").map(Number);
  const [first = 0, week = 0, weekday = 0] = numbers;
  if (day.startsWith("M")) return nthWeekday(year, first - 1, week, weekday) + atSeconds;
  // "J" counts from 1 and never counts the 29th of February, so from day 60 on it counts from March.
  if (day.startsWith("J") && first >= 60) return midnight(year, 2, first - 59) + atSeconds;
  return midnight(year, 0, day.startsWith("J") ? first : first + 1) + atSeconds;
}

/** Week 5 is the last. */
function nthWeekday(year: number, month: number, week: number, weekday: number): number {
  const earliest = week === 5 ? midnight(year, month + 1, -6) : midnight(year, month, 7 * week - 6);
  const daysToGo = (weekday - new Date(earliest * 1000).getUTCDay() + 7) % 7;
  return earliest + daysToGo * DAY_SECONDS;
}

/** Months count from 0. `Date.UTC` would take the year 50 for 1950. */
export function midnight(year: number, month: number, day: number): number {
  return new Date(0).setUTCFullYear(year, month, day) / 1000;
}
