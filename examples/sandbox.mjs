// A confined Python with functions of this program in it.
import { PythonSandbox } from "codemode";

const prices = { widget: 2.5, gear: 4 };

const sandbox = new PythonSandbox({
  globals: { currency: "EUR" },
  tools: { price_of: (item) => prices[item] },
  log: (level, text) => console.log(`${level}: ${text}`),
});
try {
  const { output, error } = await sandbox.execute(
    `
import csv
rows = list(csv.DictReader(open("/mnt/files/cart.csv")))
print(len(rows), "rows")
{"total": sum(price_of(r["item"]) * int(r["count"]) for r in rows), "currency": currency}
`,
    { files: { "cart.csv": "item,count\nwidget,2\ngear,1\n" } },
  );
  if (error) throw error;
  console.log(output);
} finally {
  await sandbox.close();
}
