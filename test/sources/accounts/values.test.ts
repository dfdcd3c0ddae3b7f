import { expect, test } from "vitest";
import { configFrom } from "../../../src/config/load.ts";
import { checkedValues } from "../../../src/sources/accounts/values.ts";
import { tempFolder } from "../../support/folders.ts";

const credentials = "caller";
const url = "http://127.0.0.1:1/";
const { servers, apis } = await configFrom(
  {
    mcpServers: {
      program: { command: "program", credentials, env: { API_KEY: "${caller:KEY}" } },
      remote: { url, credentials, headers: { Authorization: "Bearer ${caller:KEY}" } },
    },
    codemode: { apis: { api: { openapi: url, credentials, security: { scheme: "${caller:KEY}" } } } },
  },
  tempFolder(),
);
const entries = [...servers, ...(apis ?? [])];
const enter = (server: string, KEY: string) =>
  checkedValues(
    entries.find(({ name }) => name === server)!,
    { KEY },
  ).KEY;

test.each([
  ["\u200B", "a zero-width space (U+200B)"],
  ["\u200D", "an invisible character (U+200D)"],
  ["\u2060", "an invisible character (U+2060)"],
  ["\u3164", "an invisible character (U+3164)"],
  ["\uFE0F", "an invisible character (U+FE0F)"],
  ["\u{E0041}", "an invisible character (U+E0041)"],
  ["\uFEFF", "a byte order mark (U+FEFF)"],
  ["\u00AD", "a soft hyphen (U+00AD)"],
  ["\u00A0", "a no-break space (U+00A0)"],
  ["\u3000", "a special space (U+3000)"],
  ["\u200E", "a mark of text direction (U+200E)"],
  ["\n", "a line break (U+000A)"],
  ["\u2028", "a line break (U+2028)"],
  ["\t", "a tab (U+0009)"],
  ["\0", "a control character (U+0000)"],
  ["\uD800", "a damaged character (U+D800)"],
])("%j is refused in any value as %s, and the key is not shown", (character, name) => {
  for (const server of ["program", "remote", "api"]) {
    const refused = () => enter(server, ` sesame${character}sesame`);
    expect(refused).toThrow(`KEY holds ${name} at character 7. Copy it again`);
    expect(refused).not.toThrow("sesame");
  }
});

test("at a value's ends, only plain spaces and line breaks are dropped", () => {
  expect(enter("remote", " \ttwo words\r\n")).toBe("two words");
  expect(() => enter("remote", " \n")).toThrow("KEY is empty");
  expect(() => enter("remote", "\uFEFFkey")).toThrow("at character 1");
  expect(() => enter("remote", "key\u00A0")).toThrow("at character 4");
});

test.each([
  ["–", "a typographic dash (U+2013)"],
  ["”", "a curly quote (U+201D)"],
  ["é", "a character outside ASCII (U+00E9)"],
  ["🔑", "a character outside ASCII (U+1F511)"],
])("%s is refused only where it would go into a header", (character, name) => {
  for (const server of ["remote", "api"])
    expect(() => enter(server, `a${character}`)).toThrow(`${name} at character 2, which a header cannot`);
  expect(enter("program", `a${character}`)).toBe(`a${character}`);
  expect(enter("api", `user:a${character}`)).toBe(`user:a${character}`);
});
