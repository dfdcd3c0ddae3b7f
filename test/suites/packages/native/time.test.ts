// Each script prints lines, and must print the same ones in the sandbox as under CPython on Linux.
import { join } from "node:path";
import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../../src/core/settings.ts";
import { packageService } from "../../../../src/services/packages/service.ts";
import { startSandbox, testPool } from "../../../support/sandbox.ts";
import { printedNatively } from "./python.ts";

const pool = testPool();
const { signal } = new AbortController();
const service = packageService({ settings: DEFAULT_SETTINGS, pool, log() {}, signal });
const TZDIR = join(printedNatively(["-c", "import tzdata; print(tzdata.__path__[0])"]).trim(), "zoneinfo");

/** The lines that differ. A line that ends in "refused" is an error in the sandbox, which is allowed. */
async function differences(code: string, TZ: string): Promise<string[]> {
  const { run, sandbox } = await startSandbox(service, { env: { TZ } }, pool);
  const { stdout, error } = await run(code);
  await sandbox.close();
  expect(error).toBeUndefined();
  const ours = stdout.split("\n");
  const native = printedNatively(["-c", code], { TZ, TZDIR }).split("\n");
  expect(native.length).toBeGreaterThan(100);
  expect(ours).toHaveLength(native.length);
  return ours
    .flatMap((line, index) =>
      line === native[index] || line.endsWith("refused") ? [] : `${line}, and natively ${native[index]}`,
    )
    .slice(0, 40);
}

test("every directive of strftime, with every flag, width and modifier", async () => {
  const code = `
import itertools, time
from datetime import UTC, date, datetime, time as clock
moments = [datetime(2026, 3, 4, 5, 6, 7, 89), datetime(2027, 1, 1, 23, tzinfo=UTC), date(1969, 12, 28), clock(12)]
structs = [time.localtime(1783000000), (2024, 12, 30, 0, 0, 61, 0, 365, -1), (2024, 7, 1, 9, 0, 0, 0, 183, 1)]
formatters = [moment.strftime for moment in moments] + [lambda text, t=t: time.strftime(text, t) for t in structs]
flags = ["", "-", "_", "0", "^", "#", "^#", "-0", "_^", "+", ":"]
for parts in itertools.product(flags, ["", "1", "6"], ["", "E", "O"], ["", "é", *map(chr, range(32, 127))]):
    text = "é%" + "".join(parts)
    try:
        print(ascii((text, [formatter(text) for formatter in formatters])))
    except ValueError:
        assert parts[0] or parts[1] or not parts[3].isalpha(), text
        print("refused")`;
  expect(await differences(code, "America/St_Johns")).toEqual([]);
});

test("every zone's offset, name and daylight time, around each of its changes", async () => {
  const code = `
import io, zlib
from datetime import UTC, datetime
from importlib.resources import files
from zoneinfo import ZoneInfo, _common, available_timezones
later = [datetime(year, month, 15, tzinfo=UTC).timestamp() for year in (2030, 2600, 9999) for month in (1, 7)]
def reading(zone, at):
    moment = datetime.fromtimestamp(at, zone)
    return moment.utcoffset(), moment.tzname(), moment.dst()
folder = files("tzdata.zoneinfo")
for key in sorted(available_timezones() - {"Factory"}):
    content = folder.joinpath(key).read_bytes()
    zone, changes = ZoneInfo.from_file(io.BytesIO(content)), _common.load_data(io.BytesIO(content))[1]
    readings = [(at, reading(zone, at)) for at in changes if reading(zone, at) != reading(zone, at - 1)]
    readings += [reading(zone, at) for at in (-4_000_000_000, *later)]
    print(key, zlib.crc32(repr(readings).encode()))`;
  expect(await differences(code, "UTC")).toEqual([]);
});

test.each([
  "Europe/Berlin",
  "Europe/Dublin",
  "Africa/Casablanca",
  "America/Nuuk",
  "Australia/Lord_Howe",
  "Asia/Kolkata",
  ":Pacific/Apia",
  join(TZDIR, "America/Santiago"),
  "<+0330>-3:30",
  "AAA3BBB,J80/1:30,300",
])("local time with TZ=%s", async (zone) => {
  const code = `
import time
from datetime import datetime
print(time.tzname, time.timezone, time.altzone, time.daylight)
hourly = [*range(1_772_900_000, 1_775_500_000, 3600), *range(1_788_500_000, 1_793_200_000, 3600)]
# glibc applies a rule only from 1970 on.
since = 0 if "," in ${JSON.stringify(zone)} else -3_000_000_000
for at in (*range(since, 20_000_000_000, 19_999_999), *hourly):
    local = time.localtime(at)
    shown = datetime.fromtimestamp(at)
    print(at, *local, local.tm_zone, local.tm_gmtoff, shown.astimezone(), shown.timestamp(), time.mktime(local))
for month in (1, 7):
    print([time.mktime((2021, month, 40, 25, 0, 0, 0, 0, daylight)) for daylight in (-1, 0, 1)])`;
  expect(await differences(code, zone)).toEqual([]);
});
