import { expect, test } from "vitest";
import { decode } from "../../src/platform/decode.ts";

const words = [
  "déjà",
  "café",
  "Müller",
  "Größe",
  "São Paulo",
  "mañana",
  "£5",
  "naïve",
  "Søren",
  "é",
  "città",
];
const texts = words.flatMap((word) => [
  word,
  `print("${word}")\n`,
  `This is the name of the customer: ${word}.`,
]);

test.each<[string, (text: string) => Buffer]>([
  ["UTF-8", (text) => Buffer.from(text)],
  ["UTF-8 with a mark", (text) => Buffer.from(`\uFEFF${text}`)],
  ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
  ["big-endian UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
  ["Windows-1252", (text) => Buffer.from(text, "latin1")],
])("short texts in %s are read rightly", (_name, encode) => {
  expect(texts.map((text) => decode(encode(text)).text)).toEqual(texts);
});

test("Windows-1252 has its euro sign and curly quotes", () => {
  expect(decode(Buffer.from("93358094", "hex")).text).toBe("“5€”");
});

test("a character that the end of the sample cuts in two is still UTF-8", () => {
  const text = `${"a".repeat(32 * 1024 - 1)}€`;
  expect(decode(Buffer.from(text)).text).toBe(text);
});
