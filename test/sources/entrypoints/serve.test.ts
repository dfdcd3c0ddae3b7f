import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { startHost } from "../../support/host.ts";

const code = `export const schema = { type: "object", description: "Greet.", properties: { name: { type: "string" } } };
export const greet = ({ name }) => process.env.WORD + ", " + name;
`;
const configWith = (WORD: string) => ({
  codemode: { tools: { greet: { entrypoint: "./greet.mjs:greet", capabilities: { env: { WORD } } } } },
});

it("shows a host the local tools in its first listing, and follows an edit to their config", async () => {
  const cwd = tempFolder({ "greet.mjs": code, "own.json": configWith("Hello") });
  const { client, execute } = await startHost({ cwd, args: ["--config", "own.json"] });
  expect((await client.listTools()).tools[0].description).toMatch(/local\.greet\(name: str.*# Greet\./);
  const greeting = async () => (await execute(`await local.greet(name="you")`)).text;
  expect(await greeting()).toBe("Hello, you");

  writeFileSync(join(cwd, "own.json"), JSON.stringify(configWith("Welcome")));
  await vi.waitFor(async () => expect(await greeting()).toBe("Welcome, you"), {
    timeout: 60_000,
    interval: 500,
  });
});
