// The right values are those of CPython 3.14 on Linux. test/suites/packages/native compares many more with it.
import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../src/core/settings.ts";
import { localZone } from "../../../src/sandbox/local-zone.ts";
import { packageService } from "../../../src/services/packages/service.ts";
import { startSandbox, testPool } from "../../support/sandbox.ts";

const pool = testPool();
const { signal } = new AbortController();
const service = packageService({ settings: DEFAULT_SETTINGS, pool, log() {}, signal });
const { run } = await startSandbox(service, { env: { TZ: "Europe/Berlin" } }, pool);
await run("import locale, time\nfrom datetime import datetime, timedelta\nfrom zoneinfo import ZoneInfo");

async function value(code: string) {
  const { value, error } = await run(code);
  expect(error).toBeUndefined();
  return value?.data;
}

test.each([
  ["%d %b %l:%M", "04 Mar  5:06"],
  ["%-d.%-m. %k %P", "4.3. 17 pm"],
  ["%^a %#p %_5Y %06b", "WED pm  2026 000Mar"],
  ["%s", "1772640367"],
  ["%c|%Ey|%Od", "Wed Mar  4 17:06:07 2026|26|04"],
  ["%Q 100%", "%Q 100%"],
])("strftime gives %j as %j", async (format, text) => {
  expect(await value(`datetime(2026, 3, 4, 17, 6, 7).strftime("${format}")`)).toBe(text);
});

test("a layout that strftime does not support is an error", async () => {
  expect((await run(`time.strftime("%9z")`)).error?.message).toContain("'%9z'");
});

test.each(["de_DE.UTF-8", "en_US", "C;de_DE;C;C;C;C"])("the locale %s is refused", async (name) => {
  const { error } = await run(`locale.setlocale(locale.LC_ALL, "${name}")\nlocale.atof("1.234")`);
  expect(error?.message).toContain("unsupported locale setting");
  expect(await value("locale.setlocale(locale.LC_NUMERIC)")).toBe("C");
});

test("the environment's locale is accepted only if the sandbox has it", async () => {
  expect(await value(`locale.setlocale(locale.LC_CTYPE, "")`)).toBe("C.UTF-8");
  const { error } = await run(`os.environ["LC_TIME"] = "fr_FR"\nlocale.setlocale(locale.LC_ALL, "")`);
  expect(error?.message).toContain("unsupported locale setting");
});

test.each([
  ["Africa/Casablanca", "2025, 7, 1", 0],
  ["Africa/Casablanca", "2025, 3, 15", -1],
  ["Europe/Dublin", "2026, 1, 1", -1],
  ["Europe/London", "1970, 1, 1", 0],
  ["Europe/Berlin", "9000, 7, 1", 1],
])("in %s on %s, daylight time adds %i hours", async (zone, day, hours) => {
  expect(await value(`datetime(${day}, tzinfo=ZoneInfo("${zone}")).dst() // timedelta(minutes=1)`)).toBe(
    hours * 60,
  );
});

test.each([
  ["2026, 7, 1", "+0200 CEST"],
  ["2026, 1, 1", "+0100 CET"],
  ["1945, 7, 1", "+0300 CEMT"],
  ["1880, 1, 1", "+005328 LMT"],
])("local time on %s is %s", async (day, zone) => {
  expect(await value(`f"{datetime(${day}).astimezone():%z %Z}"`)).toBe(zone);
});

test("mktime moves a time that the clocks skip forward", async () => {
  const code = `time.strftime("%H:%M %Z", time.localtime(time.mktime((2026, 3, 29, 2, 30, 0, 0, 0, -1))))`;
  expect(await value(code)).toBe("03:30 CEST");
});

test.each(["", "Mars/Olympus", "Europe", "Europe/__init__.py", "/no/such/file"])(
  "TZ=%j means UTC",
  (name) => {
    expect(localZone(name)).toEqual({ starts: [], periods: [expect.objectContaining({ offsetSeconds: 0 })] });
  },
);
