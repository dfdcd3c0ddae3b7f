import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { printedNatively } from "./python.ts";

test("data frames, arrays, figures and images are converted truly", () => {
  const script = fileURLToPath(new URL("conversions.py", import.meta.url));
  const report = printedNatively([script], { MPLBACKEND: "Agg" });
  expect(report).toMatch(/Ran [1-9]\d* tests.*\s+OK\s*$/);
});
