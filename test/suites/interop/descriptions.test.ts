// Public descriptions, which `source .ci/descriptions` fetches. Nothing here calls the APIs that they describe.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { signatureOf } from "../../../src/catalog/signature.ts";
import { toolText } from "../../../src/catalog/tool-text.ts";
import { packageRoot } from "../../../src/platform/paths.ts";
import { compile } from "../../../src/validation/dialects.ts";
import { tidy } from "../../../src/validation/tidy.ts";
import { Patterns } from "../../../src/validation/patterns.ts";
import { openApi } from "../../sources/api/stage.ts";

const folder = process.env.CODEMODE_DESCRIPTIONS!;
const examples = join(packageRoot, ".cache/interop/node_modules/@readme/oas-examples");
const baseUrl = "http://127.0.0.1:9/unused";

/** Every tool must have a signature, a description of bounded size and a validator that compiles. */
async function load(entry: object) {
  const { tools, refused = new Map() } = await (await openApi(entry)).load();
  for (const tool of tools) {
    expect(signatureOf(tool.name, tool)).toContain("(");
    expect(toolText(tool, tool.name, tool.outputSchema).length).toBeLessThan(9000);
    compile(tidy(tool.inputSchema).schema, undefined, {
      code: { optimize: false, regExp: new Patterns().engine },
    });
  }
  return { tools, refused: [...refused.values()] };
}

test.each([
  ["github.json", 1234],
  ["stripe.json", 452],
])("%s loads whole", async (name, operations) => {
  const { tools, refused } = await load({ openapi: join(folder, name), baseUrl });
  expect([tools.length, refused]).toEqual([operations, []]);
});

test("GitHub's GraphQL schema loads, and each default selection is valid", async () => {
  const { tools } = await load({ graphql: baseUrl, schema: join(folder, "github.graphql") });
  const raw = tools.find(({ name }) => name === "graphql")!;
  expect(tools.length).toBeGreaterThan(250);
  for (const tool of tools.filter((each) => each !== raw)) {
    const { select } = tool.inputSchema.properties as any;
    const selection = select?.description.split("in place of: ")[1];
    if (!selection || selection.endsWith("…")) continue;
    const args = Object.fromEntries((tool.inputSchema.required as string[]).map((key) => [key, ""]));
    expect(tool.check!({ ...args, select: selection }), tool.name).toEqual([]);
  }
});

test("the example documents load, as JSON and as YAML", async () => {
  const files = (readdirSync(examples, { recursive: true }) as string[]).filter((name) =>
    /^[23]\.\d\/(json|yaml)\/[^/]+\.(json|yaml)$/.test(name),
  );
  const tally = { json: 0, yaml: 0, operations: 0, refused: [] as string[] };
  for (const name of files) {
    const { tools, refused } = await load({ openapi: join(examples, name), baseUrl });
    tally[name.endsWith("json") ? "json" : "yaml"]++;
    tally.operations += tools.length;
    tally.refused.push(...refused.map((reason) => `${name}: ${reason}`));
  }
  console.log(tally);
  expect(tally.json).toBeGreaterThanOrEqual(60);
  expect(tally.refused).toEqual([]);
});
