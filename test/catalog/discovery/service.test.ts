import { describe, expect, test } from "vitest";
import type { Tool } from "../../../src/core/source.ts";
import { dataFolder } from "../../support/folders.ts";
import { ask, integer, ListedSource, object, realSources, registryOf, string } from "./harness.ts";

const crm = new ListedSource("my crm", [
  {
    name: "find-contacts",
    description: "Finds contacts by their name. Archived ones are left out.",
    inputSchema: object(
      {
        q: { ...string, description: "Part of a name." },
        limit: { ...integer, default: 10, maximum: 50 },
        where: object({ stage: { enum: ["lead", "won"], description: "How far the deal is." } }),
      },
      ["q"],
    ),
    outputSchema: object({ ids: { items: integer } }, ["ids"]),
  },
  { name: "note.add", description: "Adds a note to a contact.", effect: "write" },
  { name: "purge", description: "Deletes all contacts.", effect: "destructive" },
]);
crm.known!.instructions = "Search before you add.";
const registry = registryOf(crm, new ListedSource("time", ["now"]));
const withoutPurge = ({ name }: Tool) => name !== "purge";
const describeName = (name: string) => ask(registry, "describe", { name }, withoutPurge);

describe("describe", () => {
  test("a tool", async () => {
    expect(await describeName("my_crm.find_contacts")).toMatchInlineSnapshot(`
      "await my_crm.find_contacts(q: str, limit: int = 10, where: {"stage"?: Literal["lead", "won"]} = None)

      Finds contacts by their name. Archived ones are left out.

      Parameters:
        q: str  # Part of a name.
        limit?: int  # (default 10, maximum 50)
        where?: {"stage"?: Literal["lead", "won"]}
        where.stage  # How far the deal is.

      Returns: {"ids": list[int]}

      Read-only."
    `);
  });

  test("a parameter is listed only if there is more to say than the signature does", async () => {
    const plain = { id: integer, note: { ...string, default: "none" } };
    const terse = registryOf(
      new ListedSource("crm", [
        { name: "plain", inputSchema: object(plain, ["id"]) },
        { name: "mixed", inputSchema: object({ ...plain, size: { ...integer, maximum: 9 } }, ["id"]) },
      ]),
    );
    expect(await ask(terse, "describe", { name: "crm.plain" })).not.toContain("Parameters");
    expect(await ask(terse, "describe", { name: "crm.mixed" })).toContain(
      "Parameters:\n  size?: int  # (maximum 9)\n\n",
    );
  });

  test("a server, with its state and instructions", async () => {
    expect(await describeName("my_crm")).toMatchInlineSnapshot(`
      "my_crm: 2 tools, starts on first use

      Its instructions: Search before you add.

      my_crm.find_contacts(q: str, limit: int = 10, where: {"stage"?: Literal["lead", "won"]} = None)  # Finds contacts by their name.
      my_crm.note_add()  # Adds a note to a contact."
    `);
  });

  test.each([
    ["my crm.find-contacts", "await my_crm.find_contacts("],
    ['await codemode.servers["my crm"]["find-contacts"](q="x")', "await my_crm.find_contacts("],
    ["find_contacts", "await my_crm.find_contacts("],
    ["mcp__my_crm__find_contacts", "await my_crm.find_contacts("],
    ["my_crm.note.add", "await my_crm.note_add("],
    ["time.now", "await time_mcp.now("],
    [
      "my_crm.find_contacts.where.stage",
      'my_crm.find_contacts.where.stage?: Literal["lead", "won"]  # How far',
    ],
  ])("%s", async (name, start) => expect((await describeName(name)).slice(0, start.length)).toBe(start));

  test.each([
    ["my_cmr.find_contacts", "my_crm.find_contacts(q: str"],
    ["my_crm.find_contact", "my_crm.find_contacts(q: str"],
    ["my_crm.purge", 'has no tool "purge"'],
    ["", "Available: codemode, my_crm, time_mcp."],
  ])("%j raises", (name, text) => expect(describeName(name)).rejects.toThrow(text));

  test.skipIf(!dataFolder)("stays bounded for every real tool and server", async () => {
    const real = registryOf(...realSources());
    const names = real.sources.flatMap((source) => [
      source.name,
      ...source.listing()!.tools.map((tool) => real.calleeOf(tool)),
    ]);
    for (const name of names) expect((await ask(real, "describe", { name })).length, name).toBeLessThan(8500);
    const hint = /describe\("(.*)"\)/.exec(await ask(real, "describe", { name: "postman.putCollection" }));
    expect(await ask(real, "describe", { name: `${hint?.[1]}.item.request` })).toContain(
      "method?: str  # The request",
    );
  });
});

test("names are Python's, without hidden tools", async () => {
  expect(await ask(registry, "names", { server: "my crm" }, withoutPurge)).toEqual([
    "find_contacts",
    "note_add",
  ]);
});

describe("search", () => {
  test("a hit is enough to write the call", async () => {
    expect(await ask(registry, "search", { query: "find a contact", limit: 1 })).toEqual({
      hits: [
        {
          name: "my_crm.find_contacts",
          server: "my crm",
          tool: "find-contacts",
          signature:
            'my_crm.find_contacts(q: str, limit: int = 10, where: {"stage"?: Literal["lead", "won"]} = None) -> {"ids": list[int]}',
          summary: "Finds contacts by their name.",
        },
      ],
    });
  });

  test("an empty query lists a server's visible tools", async () => {
    const { hits, note } = await ask(
      registry,
      "search",
      { query: "", server: "my_crm", limit: 1 },
      withoutPurge,
    );
    expect([hits.length, note]).toEqual([1, "1 more tool; raise limit to see them."]);
  });

  test("an empty result says what there is", async () => {
    expect(await ask(registry, "search", { query: "xyzzy" }, withoutPurge)).toEqual({
      hits: [],
      note: 'No tool matches "xyzzy". The tools: my_crm.find_contacts, my_crm.note_add, time_mcp.now',
    });
  });

  test("with nothing cached it waits a little, once, and names the servers that it missed", async () => {
    const [quick, silent, broken] = ["quick", "silent", "broken"].map((name) =>
      Object.assign(new ListedSource(name, ["ping"]), { known: undefined }),
    );
    silent!.live = () => new Promise(() => {});
    broken!.live = () => Promise.reject(new Error("no"));
    broken!.state = { state: "failed", reason: "It exited with code 3." };
    const cold = registryOf(quick!, silent!, broken!);
    await ask(cold, "search", { query: "ping" });
    expect(await ask(cold, "search", { query: "ping" })).toMatchObject({
      hits: [{ name: "quick.ping" }],
      note: "Not searched:\nsilent is still starting; try again shortly\nbroken failed: It exited with code 3.",
    });
    expect(silent!.loads).toBe(1);
    expect(await ask(cold, "describe", { name: "broken" })).toBe("broken failed: It exited with code 3.");
  });

  test("finds one of 5,000 tools on 100 servers", async () => {
    const names = Array.from({ length: 50 }, (_, n) => `get_item_${n}`);
    const many = registryOf(
      ...Array.from(
        { length: 100 },
        (_, n) => new ListedSource(`s${n}`, n === 77 ? [...names, "brew_tea"] : names),
      ),
    );
    expect((await ask(many, "search", { query: "brew tea" })).hits[0].name).toBe("s77.brew_tea");
    await expect(many.resolve("s1", "brew_te", false)).rejects.toThrow("s77.brew_tea()");
  });
});
