import type { PyodideAPI } from "pyodide";

/** The addresses of the C library's variables, and Emscripten's function that fills them. */
interface ZoneParts {
  HEAPU32: Uint32Array;
  _timezone: number;
  _daylight: number;
  _tzname: number;
  __tzset_js(timezone: number, daylight: number, standardName: number, summerName: number): void;
}

/** C reads the local time zone only once, so a snapshot holds that of the machine which made it. */
export function readTimeZone(pyodide: PyodideAPI): void {
  const parts: ZoneParts = Reflect.get(pyodide, "_module");
  const [standardName = 0, summerName = 0] = parts.HEAPU32.subarray(parts._tzname / 4);
  parts.__tzset_js(parts._timezone, parts._daylight, standardName, summerName);
}
