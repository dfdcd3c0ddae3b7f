import { rmSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { dump } from "js-yaml";
import { stringify } from "smol-toml";
import { describe, expect, it, vi } from "vitest";
import { reloader } from "../../src/config/reload.ts";
import { type Config, problemsForCallers } from "../../src/core/config.ts";
import type { Tool } from "../../src/core/source.ts";
import { Policies } from "../../src/runs/policy/policy.ts";
import { codemode } from "../support/cli.ts";
import { hasGit, messagesIn, servers, USER_CONFIG, world } from "./world.ts";

const TOKENS = { ann: "token-of-ann", bob: "${BOB_TOKEN}", cy: "token-of-cy==" };
const { bob: _, ...WITHOUT_BOB } = TOKENS;
const JWT = { issuer: "https://id.example.com", audience: "gateway" };
const HTTP = {
  tokens: TOKENS,
  jwt: JWT,
  oidc: { clientId: "console" },
  admins: ["ann", "bob"],
  approvers: ["bob", "cy"],
  allowedOrigins: ["https://a.example.com", "http://[::1]:3000"],
};
const EVERYONE = ["ann", "bob", "cy"];

const json = (value: object) => JSON.stringify(value, null, 2);
/** Each has a slip that spoils the file's syntax far from its callers. */
const FORMATS = [
  { file: "team.json", print: json, spoil: (text: string) => text.replace('"timeout": 9,', '"timeout": 9') },
  { file: "line.json", print: JSON.stringify, spoil: (text: string) => text.replace("9,", '9",') },
  { file: "team.yaml", print: dump, spoil: (text: string) => text.replace("timeout: 9", 'timeout: "9') },
  { file: "team.toml", print: stringify, spoil: (text: string) => text.replace("timeout = 9", "timeout 9") },
];

function documentOf(http: object = {}, settings: object = {}): object {
  const all = { ...servers("crm"), codemode: { timeout: 9, ...settings, http: { ...HTTP, ...http } } };
  return JSON.parse(JSON.stringify(all));
}

/** A gateway's config, and the way to edit it. Without `named`, the files are found. */
async function running(files: Parameters<typeof world>[0], named?: string[]) {
  const place = world(files);
  vi.stubEnv("BOB_TOKEN", "token-of-bob");
  const first = await place.load({ files: named });
  const reload = reloader({ cwd: place.project, files: named }, first);
  const edit = (name: string, content: string | object) => {
    place.write(name, content);
    return reload();
  };
  return { ...place, first, reload, edit };
}

const callersIn = ({ settings }: Config) => Object.keys(settings.http.tokens);
const isRefused = ({ problems }: Config) => problems.some(({ refusesEdit }) => refusesEdit);

function actionOn({ settings }: Config, name: string, caller?: string) {
  const tool = { server: "crm", name, effect: "write", inputSchema: {} } as Tool;
  return new Policies(settings).of(caller).judge(tool).action;
}

describe.each(FORMATS)("in $file", ({ file, print, spoil }) => {
  const start = () => running({ [file]: print(documentOf()) }, [file]);

  describe.each<[string, (http?: object, settings?: object) => string]>([
    ["a syntax error", (http, settings) => spoil(print(documentOf(http, settings)))],
    ["a misspelt setting", (http, settings) => print(documentOf(http, { ...settings, timout: 1 }))],
    ["a wrong type", (http, settings) => print(documentOf({ ...http, publicUrl: 7 }, settings))],
    ["an unset variable", (http, settings) => print(documentOf(http, { ...settings, store: "${UNSET}" }))],
  ])("an edit with %s", (_fault, faulty) => {
    const after = async (http?: object, settings?: object) => {
      const config = await (await start()).edit(file, faulty(http, settings));
      expect(isRefused(config)).toBe(true);
      return config;
    };

    it("takes nothing from those whose entries are still there", async () => {
      const { first, edit } = await start();
      const config = await edit(file, faulty());
      expect(config.settings).toEqual(first.settings);
      expect(messagesIn(config)).toMatch(/^The last working config stays in use/);
      expect(messagesIn(config)).not.toMatch(/In spite of|cannot tell/);
    });

    it("ends a removed or replaced token, and gives no new one", async () => {
      const config = await after({ tokens: { ann: TOKENS.ann, cy: "token-of-cy", dee: "token-of-dee" } });
      expect(config.settings.http.tokens).toEqual({ ann: "token-of-ann" });
      expect(messagesIn(config)).toMatch(/token of "bob" no longer works; the token of "cy" no longer/);
      expect(messagesIn(config)).not.toContain("token-of");
      expect(config.heldNames).toEqual(["bob", "cy"]);
    });

    it("takes names out of lists, adds none, and still needs a second person", async () => {
      const lists = { admins: ["ann", "cy"], approvers: undefined, allowedOrigins: ["http://[::1]:3000"] };
      expect((await after(lists)).settings.http).toMatchObject({ ...lists, admins: ["ann"], approvers: [] });
    });

    it.each([undefined, { ...JWT, audience: "other" }, { ...JWT, callerClaim: "email" }])(
      "ends JWTs where jwt becomes %j",
      async (jwt) => expect((await after({ jwt })).settings.http).not.toHaveProperty("jwt"),
    );

    it("ends sign-ins by a changed oidc, and keeps jwt", async () => {
      const { http } = (await after({ oidc: { clientId: "other" } })).settings;
      expect(http).not.toHaveProperty("oidc");
      expect(http.jwt).toEqual(JWT);
    });

    it("applies each new rule that is valid by itself", async () => {
      const policy = { deny: ["crm.drop", "@wrong"], ask: ["crm.s*"], allow: ["crm.sort"] };
      const config = await after({ policies: { ann: { deny: ["crm.add"] } } }, { policy });
      const actions = ["drop", "save", "sort", "add"].map((name) => actionOn(config, name, "bob"));
      expect(actions).toEqual(["deny", "ask", "allow", "allow"]);
      expect(actionOn(config, "add", "ann")).toBe("deny");
    });

    it("needs a second person as soon as it adds approvers, and lets none of them approve yet", async () => {
      const { edit } = await running({ [file]: print(documentOf({ approvers: undefined })) }, [file]);
      expect((await edit(file, faulty({ approvers: undefined }))).settings.http.approvers).toBeUndefined();
      const config = await edit(file, faulty());
      expect(config.settings.http.approvers).toEqual([]);
      expect(messagesIn(config)).toContain("no caller may approve their own calls");
    });

    it("applies readOnly", async () => {
      expect(actionOn(await after({}, { readOnly: true }), "save")).toBe("deny");
    });
  });

  it("a sign that is lost or added anywhere neither keeps a removed caller nor throws out another", async () => {
    const { first, project, write } = await start();
    const text = print(documentOf({ tokens: WITHOUT_BOB, admins: ["ann"] }));
    const signs = [...text.matchAll(/[",:{}[\]]|(?<= )=/g)].map(({ index }) => index);
    const slips = fc.oneof(
      fc.constantFrom(...signs).map((at) => text.slice(0, at) + text.slice(at + 1)),
      fc.nat(text.length).map((at) => `${text.slice(0, at)}"${text.slice(at)}`),
    );
    const property = fc.asyncProperty(slips, async (slipped) => {
      write(file, slipped);
      const config = await reloader({ cwd: project, files: [file] }, first)();
      fc.pre(/:\d+:\d+: /.test(messagesIn(config)));
      const tokens = { ann: TOKENS.ann, cy: TOKENS.cy };
      expect(config.settings.http).toEqual({ ...first.settings.http, tokens, admins: ["ann"] });
    });
    await fc.assert(property, { seed: 7, numRuns: 60 });
  });

  it("a syntax error has its line and column, also for ordinary callers", async () => {
    const config = await (await start()).edit(file, spoil(print(documentOf({ tokens: WITHOUT_BOB }))));
    const seen = problemsForCallers(config.problems).map(({ message }) => message);
    expect(seen).toEqual([expect.stringMatching(new RegExp(`${file}:\\d+:\\d+: `))]);
  });
});

describe("a file's callers", () => {
  const TEXT = json(documentOf());
  const start = (text = TEXT) => running({ ".mcp.json": text });
  const BOBS_LINE = /^ *"bob": "\$.*$/m;
  const faulty = (http: object) => documentOf(http, { timout: 1 });

  it.each([
    ["a line comment", "// $&"],
    ["a block comment", "/*\n$&\n*/"],
    ["another format's comment", "# $&"],
  ])("lose one by %s in a broken file", async (_how, comment) => {
    const text = FORMATS[0]!.spoil(TEXT.replace(BOBS_LINE, comment));
    expect(callersIn(await (await start()).edit(".mcp.json", text))).toEqual(["ann", "cy"]);
  });

  it.each<[string, string | object]>([
    ["the comma before it went too", TEXT.replace(/,\n *"bob": "\$.*/, "")],
    ["another's new token is empty", documentOf({ tokens: { ...WITHOUT_BOB, dee: "" } })],
    ["another's new token is not set", documentOf({ tokens: { ...WITHOUT_BOB, dee: "${UNSET}" } })],
    ["its token was emptied", documentOf({ tokens: { ...TOKENS, bob: "" } })],
    ["it was moved to an unknown key", documentOf({ tokens: WITHOUT_BOB, former: { bob: TOKENS.bob } })],
    ["it was renamed", FORMATS[0]!.spoil(TEXT.replace('"bob": "$', '"bobby": "$'))],
    [
      "its variable is used elsewhere",
      json(documentOf({ tokens: WITHOUT_BOB }, { store: TOKENS.bob })) + "}",
    ],
    ["the last brace went too", json(documentOf({ tokens: WITHOUT_BOB })).slice(0, -1)],
  ])("lose one where %s", async (_how, content) => {
    const config = await (await start()).edit(".mcp.json", content);
    expect(isRefused(config)).toBe(true);
    expect(callersIn(config)).toEqual(["ann", "cy"]);
  });

  it.each<[string, string | object]>([
    ["tokens is misspelt", TEXT.replace('"tokens"', '"tokns"')],
    ["http is misspelt", TEXT.replace('"http"', '"htp"')],
    ["codemode is misspelt", TEXT.replace('"codemode"', '"codemod"')],
    ["http slipped out of codemode", { ...servers("crm"), codemode: {}, http: HTTP }],
    ["an entry slipped out of tokens", documentOf({ tokens: WITHOUT_BOB, bob: TOKENS.bob })],
    ["a comment is not closed", TEXT.replace(BOBS_LINE, "/* $&")],
    ["the file is cut off", TEXT.slice(0, TEXT.search(BOBS_LINE))],
    ["the file holds something else", "{ oops"],
  ])("stay where %s, and the log has the doubt", async (_how, content) => {
    const { first, edit } = await start();
    const config = await edit(".mcp.json", content);
    expect(config.settings).toEqual(first.settings);
    expect(messagesIn(config)).toMatch(/last working config[^]*cannot tell.*the token of "bob"/);
  });

  describe.each([".mcp.json", ".codemoderc.json", ".codemoderc.yaml"])("in %s", (file) => {
    it.each<[string, (path: string) => void]>([
      ["deleted", (path) => rmSync(path)],
      ["emptied", (path) => writeFileSync(path, "\n")],
    ])("go when it is %s, also while another file is faulty", async (_how, lose) => {
      const other = { http: { tokens: { dee: "token-of-dee" } } };
      const { path, reload, edit } = await running({ [file]: TEXT, [USER_CONFIG]: other });
      lose(path(file));
      const config = await reload();
      expect(callersIn(config)).toEqual(["dee"]);
      expect(config.problems).toEqual([]);

      expect(callersIn(await edit(file, TEXT))).toContain("ann");
      lose(path(file));
      const refused = await edit(USER_CONFIG, { ...other, timout: 1 });
      expect(isRefused(refused)).toBe(true);
      expect(callersIn(refused)).toEqual(["dee"]);
      expect(refused.settings.http.jwt).toBeUndefined();
    });
  });

  it("stay while it cannot be read", async () => {
    const { first, path, edit } = await start();
    rmSync(path(".mcp.json"));
    expect((await edit(".mcp.json/inside", "")).settings).toEqual(first.settings);
  });

  it("stay while a named file is missing, and go when it is emptied", async () => {
    const { first, path, reload, edit } = await running({ "team.json": TEXT }, ["team.json"]);
    rmSync(path("team.json"));
    const missing = await reload();
    expect(missing.settings).toEqual(first.settings);
    expect(messagesIn(missing)).toMatch(/last working config[^]*cannot tell.*the token of "bob"/);
    expect(callersIn(await edit("team.json", ""))).toEqual([]);
  });

  it("all go by a valid edit that removes http", async () => {
    const config = await (await start()).edit(".mcp.json", `${json(servers("crm"))} /* ${TEXT} */`);
    expect(callersIn(config)).toEqual([]);
    expect(config.problems).toEqual([]);
  });

  it("go with a file that is renamed", async () => {
    const { path, edit } = await start();
    rmSync(path(".mcp.json"));
    expect((await edit("mcp.json", TEXT)).problems).toEqual([]);
  });

  it("stay out through further faulty edits, and follow the repair", async () => {
    const { edit } = await start();
    await edit(
      ".mcp.json",
      documentOf({ tokens: WITHOUT_BOB }, { timout: 1, policy: { deny: ["crm.drop"] } }),
    );
    expect(callersIn(await edit(".mcp.json", "{"))).toEqual(["ann", "cy"]);
    const third = await edit(".mcp.json", faulty({ tokens: { ann: TOKENS.ann, bob: TOKENS.bob } }));
    expect(callersIn(third)).toEqual(["ann"]);
    expect(actionOn(third, "drop")).toBe("deny");
    const repaired = await edit(".mcp.json", TEXT);
    expect(callersIn(repaired)).toEqual(EVERYONE);
    expect(actionOn(repaired, "drop")).toBe("allow");
    expect(repaired.problems).toEqual([]);
  });

  it("follow an edit while another file is faulty, and gain no token that was hidden", async () => {
    const under = { http: { tokens: { bob: "older-token", dee: "token-of-dee" } } };
    const { edit } = await running({ ".mcp.json": TEXT, [USER_CONFIG]: under });
    await edit(USER_CONFIG, `${json(under)}}`);
    const config = await edit(".mcp.json", documentOf({ tokens: WITHOUT_BOB }));
    expect(callersIn(config).toSorted()).toEqual(["ann", "cy", "dee"]);
  });

  it("keep one whose entry has moved into a broken file", async () => {
    const { write, edit } = await start();
    write(".mcp.json", documentOf({ tokens: WITHOUT_BOB }));
    expect(callersIn(await edit(USER_CONFIG, '{ "http": { "tokens": { "bob": "${BOB_TOKEN}"'))).toEqual(
      EVERYONE,
    );
  });

  it("follow a token's own file, unless that cannot be read", async () => {
    const names = ["ann", "bob", "cy", "dee", "eve"];
    const tokens = Object.fromEntries(names.map((name) => [name, `\${file:${name}.txt}`]));
    const files = Object.fromEntries(names.map((name) => [`${name}.txt`, `token-of-${name}`]));
    const { path, write, edit } = await running({ ...files, ".mcp.json": documentOf({ tokens }) });
    rmSync(path("ann.txt"));
    write("ann.txt/inside", "");
    rmSync(path("cy.txt"));
    write("dee.txt", "\n");
    const config = await edit("bob.txt", "another-token");
    expect(callersIn(config)).toEqual(["ann", "eve"]);
    expect(messagesIn(config)).toMatch(/cannot tell.*: the token of "ann"\./);
  });

  it("keep approvers and jwt through a typo in their keys", async () => {
    const { first, edit } = await start();
    const text = TEXT.replace("approvers", "aprovers").replace("audience", "audiense");
    expect((await edit(".mcp.json", text)).settings).toEqual(first.settings);
  });
});

describe("rules", () => {
  it("that a faulty edit drops still hold", async () => {
    const { edit } = await running({ ".mcp.json": documentOf({}, { policy: { deny: ["crm.drop"] } }) });
    const config = await edit(".mcp.json", documentOf({}, { policy: { allow: ["crm.*"] }, timout: 1 }));
    expect(actionOn(config, "drop")).toBe("deny");
  });

  it("are found behind a missing brace, where a server's readOnly is not taken for the gateway's", async () => {
    const { edit } = await running({ ".mcp.json": servers("crm") });
    const text = `{ "codemode": { "http": { "policy": { "deny": ["crm.drop"] },
      "mcpServers": { "crm": { "command": "crm", "readOnly": true } }`;
    const config = await edit(".mcp.json", text);
    expect(actionOn(config, "drop")).toBe("deny");
    expect(config.settings.readOnly).toBe(false);
  });

  it("that cannot be read are reported", async () => {
    const { edit } = await running({ ".codemoderc.yaml": "timeout: 9" });
    const config = await edit(".codemoderc.yaml", "a: b: c\nd: e: f\npolicy:\n  deny: [crm]");
    expect(messagesIn(config)).toContain("holds only where it can be read");
  });
});

describe.skipIf(!hasGit)("a project file that loses its trust by the edit", () => {
  async function trusted(content: object) {
    const place = await running({ ".mcp.json": content });
    place.track(".mcp.json");
    await codemode(["trust", place.project, "--yes"]);
    return place;
  }

  it("takes access away, gives none, and shows no variable in a rule", async () => {
    const { project, edit, reload } = await trusted(documentOf());
    const tokens = { ...WITHOUT_BOB, dee: "token-of-dee" };
    const config = await edit(".mcp.json", documentOf({ tokens }, { policy: { deny: ["${HOME}"] } }));
    expect(callersIn(config)).toEqual(["ann", "cy"]);
    expect(config.settings.http.approvers).toEqual(HTTP.approvers);
    expect(config.settings.policies[0]?.deny).toEqual(["${HOME}"]);
    expect(messagesIn(config)).toMatch(/last working config.*codemode trust/);
    await codemode(["trust", project, "--yes"]);
    expect(callersIn(await reload())).toEqual(["ann", "cy", "dee"]);
    await codemode(["trust", project, "--revoke"]);
    expect(callersIn(await reload())).toEqual([]);
  });

  it("keeps its callers' rules after a new start", async () => {
    const { write, load } = await trusted(documentOf());
    write(".mcp.json", documentOf({ policies: { ann: { deny: ["crm.drop"] } } }));
    expect(actionOn(await load(), "drop", "ann")).toBe("deny");
  });

  it("keeps its rules through a later slip", async () => {
    const policy = { deny: ["crm.drop"] };
    const { edit } = await trusted({ codemode: { policy } });
    expect(isRefused(await edit(".mcp.json", { codemode: { policy, timeout: 1 } }))).toBe(false);
    expect(actionOn(await edit(".mcp.json", { codemode: { policy: { dney: [] } } }), "drop")).toBe("deny");
    expect(actionOn(await edit(".mcp.json", '{ "codemode": '), "drop")).toBe("deny");
  });
});

describe("an error", () => {
  const SECRET = "Zk3vQ9xLm2Rt7WpB4nHy8Jd5";

  it.each([
    `http: { tokens: { dee:${SECRET} } }`,
    `http: { tokens: { ${SECRET} } }`,
    `http: { tokens: { dee: *${SECRET} } }`,
    `http: { tokens: { dee: !${SECRET} x } }`,
    `http: { tokens: { dee: "\${${SECRET}}" } }`,
    `http: { tokens: { dee: "${SECRET}" x } }`,
  ])("does not quote a new secret from %s", async (text) => {
    const config = await (await running({ ".codemoderc.yaml": "timeout: 9" })).edit(".codemoderc.yaml", text);
    expect(isRefused(config)).toBe(true);
    expect(messagesIn(config)).not.toContain(SECRET);
  });

  it("gives ordinary callers the file and the setting, and no caller's name", async () => {
    const { edit } = await running({ ".mcp.json": documentOf() });
    const config = await edit(".mcp.json", documentOf({ tokens: { dee: 7 }, eve: "x" }, { timout: 1 }));
    const [seen, ...more] = problemsForCallers(config.problems);
    expect(seen?.message).toMatch(/\.mcp\.json: timout is not a known key[^]*http\.tokens has a wrong entry/);
    expect(seen?.message).not.toMatch(/\b(dee|eve)\b/);
    expect(more).toEqual([]);
    expect(messagesIn(config)).toContain("http.tokens.dee must be a string");
  });
});
