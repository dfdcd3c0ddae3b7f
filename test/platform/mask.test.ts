import fc from "fast-check";
import { expect, test } from "vitest";
import { masker } from "../../src/platform/mask.ts";

const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
const eachSign = (write: (code: number) => string) => (text: string) =>
  text.replaceAll(/[^A-Za-z\d]/g, (sign) => write(sign.charCodeAt(0)));
const ESCAPINGS = [
  (text: string) => text,
  inJson,
  (text: string) => inJson(text).replaceAll("/", String.raw`\/`),
  (text: string) => inJson(inJson(text).replaceAll("/", String.raw`\/`)),
  eachSign((code) => `\\u${code.toString(16).toUpperCase().padStart(4, "0")}`),
  eachSign((code) => `&#${code};`),
  eachSign((code) => `&#x${code.toString(16)};`),
  (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;"),
  encodeURIComponent,
  (text: string) => encodeURIComponent(encodeURIComponent(text)),
  (text: string) => String(new URLSearchParams({ "": text })).slice(1),
];

test("a secret is masked in each common escaping, and the text around it stays", () => {
  const unit = fc.constantFrom(...String.raw`aZ9/+=&<"'\ -_.$(*é%`.split(""), "\n");
  const secrets = fc.string({ unit, maxLength: 12 }).map((middle) => `k3${middle}y`);
  const property = fc.property(secrets, fc.constantFrom(...ESCAPINGS), (secret, escape) => {
    expect(masker([secret])(`[${escape(secret)}] k3`)).toBe("[***] k3");
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a secret that holds another is masked whole", () => {
  expect(masker(["abcd", "abcd-efgh", ""])("abcd-efgh abcd")).toBe("*** ***");
});
