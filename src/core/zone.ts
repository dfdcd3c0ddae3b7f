// A time zone, as the gateway hands it to a sandbox.

/** A stretch of time in which clocks do not change. */
export interface Period {
  /** East of UTC. */
  offsetSeconds: number;
  isDaylight: boolean;
  abbreviation: string;
}

/** A yearly change of the clocks, in the terms of the TZ variable. */
export interface YearlyChange {
  /** Such as "M3.5.0" for the last Sunday of March, "J60" for the 1st of March, or "0" for the 1st of January. */
  day: string;
  /** On the clocks before the change, from that day's midnight. */
  atSeconds: number;
}

export interface ZoneRule {
  standard: Period;
  daylight?: { period: Period; from: YearlyChange; until: YearlyChange };
}

export interface Zone {
  /** When each period but the first starts, in seconds since 1970. */
  starts: number[];
  periods: Period[];
  /** Holds from the last start on. */
  rule?: ZoneRule;
}
