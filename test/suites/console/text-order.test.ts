// A host's form is often a web view, and a terminal may draw text by the same algorithm.
import { afterAll, expect, test } from "vitest";
import type { PlannedWrite } from "../../../src/core/plan.ts";
import { planText } from "../../../src/runs/plans/text/plan-text.ts";
import { launchChromium } from "./browser.ts";

const browser = await launchChromium();
afterAll(() => browser.close());
const page = await browser.newPage();

/** The words from left to right, as they are drawn. Each line takes its direction from its first letter. */
function drawn(text: string, words: string[]): Promise<string[]> {
  return page.evaluate(`{
    const [text, words] = ${JSON.stringify([text, words])};
    document.body.innerHTML = '<pre style="unicode-bidi: plaintext"></pre>';
    const node = document.querySelector("pre").appendChild(new Text(text));
    const leftOf = (word) => {
      const range = new Range();
      range.setStart(node, text.indexOf(word));
      range.setEnd(node, text.indexOf(word) + word.length);
      return range.getBoundingClientRect().left;
    };
    words.toSorted((a, b) => leftOf(a) - leftOf(b));
  }`);
}

test.each<[string, Partial<PlannedWrite>, string[]]>([
  ["a list", { arguments: { row: ["أحمد", 100, 5, "سارة"] } }, ["أحمد", "100", "5", "سارة"]],
  ["a row's cells", { arguments: { a: "דנה", b: 100, c: "٣٤", d: "רון" } }, ["דנה", "100", "٣٤", "רון"]],
  ["old and new", { arguments: { to: "سارة" }, before: { to: "أحمد" } }, ["أحمد", "->", "سارة"]],
])("the values of %s are drawn in their order", async (_, write, words) => {
  const plain = { tool: "api.set", isDestructive: false, arguments: {} };
  const text = planText([
    { ...plain, number: 1 },
    { ...plain, number: 2, ...write },
  ]);
  expect(await drawn(text, words)).toEqual(words);
  expect(await drawn(text.replaceAll("\u200e", ""), words)).not.toEqual(words);
});
