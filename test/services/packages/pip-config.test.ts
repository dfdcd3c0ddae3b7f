import { devNull } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DEFAULT_INDEX, pipFiles, pipIndexes } from "../../../src/services/packages/pip-config.ts";
import { tempFolder } from "../../support/folders.ts";

const files = (...texts: (string | Uint8Array)[]) =>
  texts.map((text) => join(tempFolder({ "pip.conf": text }), "pip.conf"));

test("with no set-up, the resolver's default is used", () => {
  expect(pipIndexes({}, [join(tempFolder(), "missing")])).toEqual([DEFAULT_INDEX]);
});

test("the environment beats a file, a later file an earlier one, and [install] beats [global]", () => {
  const two = files("[global]\nindex-url = a", "[global]\nindex_url: b");
  expect(pipIndexes({ PIP_INDEX_URL: "env" }, two)).toEqual(["env"]);
  expect(pipIndexes({ PIP_INDEX_URL: "" }, two)).toEqual(["b"]);
  expect(pipIndexes({}, files("[install]\nindex-url=a\n[global]\nindex-url=b\n[list]\nindex-url=c"))).toEqual(
    ["a"],
  );
});

const text =
  "\uFEFF[global]\r\n  # note\r\n  extra-index-url =\r\n    http://a\r\n    http://b\r\n  index-url = http://c\r\n";

test.each(["utf8", "utf16le"] as const)("extra indexes come first, in a file saved as %s", (encoding) => {
  expect(pipIndexes({}, files(Buffer.from(text, encoding)))).toEqual(["http://a", "http://b", "http://c"]);
});

test("no-index is honoured", () => {
  expect(pipIndexes({}, files("[global]\nno-index = true"))).toEqual([]);
});

test("files are looked for where pip looks", () => {
  expect(pipFiles({}, "linux", "/h")).toEqual(
    ["/etc/xdg/pip/pip.conf", "/etc/pip.conf", "/h/.pip/pip.conf", "/h/.config/pip/pip.conf"].map((path) =>
      join(path),
    ),
  );
  expect(pipFiles({ APPDATA: "/roaming" }, "win32", "/h").at(-1)).toBe(join("/roaming/pip/pip.ini"));
  const [chosen] = files("");
  expect(pipFiles({ PIP_CONFIG_FILE: chosen }, "linux", "/h").slice(2)).toEqual([chosen]);
  expect(pipFiles({ PIP_CONFIG_FILE: devNull })).toEqual([]);
});
