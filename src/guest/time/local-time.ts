// The C library's local time. Emscripten's own knows no zone's name, and guesses daylight time from January and July.
import type { Zone } from "../../core/zone.ts";
import { emscripten } from "../files/emscripten.ts";
import { replaceImport } from "../imports.ts";
import { DAY_SECONDS, midnight, momentOf, periodAt } from "./periods.ts";

/** How many fields of C's `struct tm` are numbers. */
const TM_FIELDS = 10;
/** The room that C has for a zone's name, without the closing zero. */
const NAME_CHARS = 16;

export function useLocalZone(zone: Zone): void {
  replaceImport("_localtime_js", (moment: bigint, address: number) => fill(address, zone, Number(moment)));
  replaceImport("_mktime_js", (address: number) => {
    const [second = 0, minute = 0, hour = 0, day = 0, month = 0, year = 0, , , daylight = 0] = tmAt(address);
    const clock = midnight(year + 1900, month, day) + hour * 3600 + minute * 60 + second;
    if (Number.isNaN(clock)) return -1n;
    const moment = momentOf(zone, clock, daylight < 0 ? undefined : daylight > 0);
    fill(address, zone, moment);
    return BigInt(moment);
  });
}

function fill(address: number, zone: Zone, moment: number): void {
  const { offsetSeconds, isDaylight, abbreviation } = periodAt(zone, moment);
  const clock = new Date((moment + offsetSeconds) * 1000);
  const year = clock.getUTCFullYear();
  tmAt(address).set([
    clock.getUTCSeconds(),
    clock.getUTCMinutes(),
    clock.getUTCHours(),
    clock.getUTCDate(),
    clock.getUTCMonth(),
    year - 1900,
    clock.getUTCDay(),
    Math.floor((moment + offsetSeconds - midnight(year, 0, 1)) / DAY_SECONDS),
    Number(isDaylight),
    offsetSeconds,
  ]);
  // C then points the result at one of its two names, and Python copies that at once.
  const nameAt = emscripten.HEAPU32[emscripten._tzname / 4 + Number(isDaylight)]!;
  const name = `${abbreviation.slice(0, NAME_CHARS)}\0`;
  for (let index = 0; index < name.length; index++)
    emscripten.HEAPU8[nameAt + index] = name.charCodeAt(index);
}

function tmAt(address: number): Int32Array {
  return new Int32Array(emscripten.HEAPU8.buffer, address >>> 0, TM_FIELDS);
}
