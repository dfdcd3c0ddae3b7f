import { expect, test } from "vitest";
import { reference } from "../../scripts/reference.ts";
import { pages } from "./pages.ts";

/** The formatter pads tables, and may drop an escape that is not needed. */
const words = (text = "") => text.replaceAll(/-{3,}|\\/g, "").split(/\s+/);

test("the reference is what `npm run reference` makes now", async () => {
  expect(words(pages.get("docs/reference.md"))).toEqual(words(await reference()));
});
