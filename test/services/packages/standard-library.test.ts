import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../src/core/settings.ts";
import { packageService } from "../../../src/services/packages/service.ts";
import { startSandbox, testPool } from "../../support/sandbox.ts";

const pool = testPool();
const { signal } = new AbortController();
const { run } = await startSandbox(
  packageService({ settings: DEFAULT_SETTINGS, pool, log() {}, signal }),
  {},
  pool,
);

async function value(code: string) {
  const { value, error } = await run(code);
  expect(error).toBeUndefined();
  return value?.data;
}

test.each([
  ["America/New_York", "2026-03-08T06:59:59", "01:59:59-0500 EST 0:00:00"],
  ["America/New_York", "2026-03-08T07:00:00", "03:00:00-0400 EDT 1:00:00"],
  ["America/New_York", "1943-01-01T12:00:00", "08:00:00-0400 EWT 1:00:00"],
  ["Europe/Berlin", "2300-07-01T12:00:00", "14:00:00+0200 CEST 1:00:00"],
  ["Europe/Berlin", "1800-01-01T12:00:00", "12:53:28+005328 LMT 0:00:00"],
  ["Australia/Lord_Howe", "2026-01-01T12:00:00", "23:00:00+1100 +11 0:30:00"],
  ["Pacific/Apia", "2012-01-01T12:00:00", "02:00:00+1400 +14 1:00:00"],
  ["America/Argentina/Salta", "2026-01-01T12:00:00", "09:00:00-0300 -03 0:00:00"],
  ["Asia/Calcutta", "2026-01-01T12:00:00", "17:30:00+0530 IST 0:00:00"],
  ["UTC", "2026-01-01T12:00:00", "12:00:00+0000 UTC 0:00:00"],
])("in %s, %s UTC is %s", async (zone, utc, local) => {
  const code = `
from datetime import datetime
from zoneinfo import ZoneInfo
moment = datetime.fromisoformat("${utc}Z").astimezone(ZoneInfo("${zone}"))
f"{moment:%H:%M:%S%z %Z} {moment.dst()}"`;
  expect(await value(code)).toBe(local);
});

test("every listed zone loads, and no other", async () => {
  const code = "import zoneinfo\nlen([zoneinfo.ZoneInfo(key) for key in zoneinfo.available_timezones()])";
  expect(await value(code)).toBeGreaterThan(590);
  expect((await run(`zoneinfo.ZoneInfo("Mars/Olympus")`)).error?.type).toMatch(/ZoneInfoNotFoundError/);
});

test.each([
  [
    "sqlite3",
    `sqlite3.connect(":memory:").execute("select json_extract('[4]', '$[0]') + 1").fetchone()[0]`,
    5,
  ],
  ["lzma", `lzma.decompress(lzma.compress(b"a")).decode()`, "a"],
  ["bz2", `bz2.decompress(bz2.compress(b"a")).decode()`, "a"],
  ["gzip", `gzip.decompress(gzip.compress(b"a")).decode()`, "a"],
  ["compression.zstd", `compression.zstd.decompress(compression.zstd.compress(b"a")).decode()`, "a"],
  ["decimal", `str(decimal.Decimal("0.1") + decimal.Decimal("0.2"))`, "0.3"],
  [
    "hashlib",
    `[hashlib.new(name, b"abc").hexdigest()[:4] for name in ("md5", "sha256", "sha3_256", "blake2b")]`,
    ["9001", "ba78", "3a98", "ba80"],
  ],
  ["hashlib", `hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 2).hex()[:8]`, "ea6c014d"],
  ["hmac", `hmac.digest(b"Jefe", b"what do ya want for nothing?", "sha256").hex()[:8]`, "5bdcc146"],
  ["secrets", "secrets.token_hex() != secrets.token_hex()", true],
  ["ssl", "ssl.create_default_context().check_hostname", true],
  ["codecs", `codecs.encode("あ", "shift_jis").hex()`, "82a0"],
  ["xml.etree.ElementTree", `xml.etree.ElementTree.fromstring("<a b='c'/>").get("b")`, "c"],
])("%s works: %s", async (module, expression, expected) => {
  expect(await value(`import ${module}\n${expression}`)).toEqual(expected);
});

test("every standard module imports, but for these", async () => {
  const code = `
import importlib, sys, warnings
warnings.simplefilter("ignore")
failed = []
for name in sorted(sys.stdlib_module_names - {"antigravity", "this"}):
    try:
        name.startswith("_") or importlib.import_module(name)
    except ImportError:
        failed.append(name)
" ".join(failed)`;
  expect(await value(code)).toMatchInlineSnapshot(
    `"curses dbm ensurepip grp idlelib msvcrt nt pwd pydoc_data readline resource syslog tkinter turtle turtledemo venv winreg winsound"`,
  );
});
