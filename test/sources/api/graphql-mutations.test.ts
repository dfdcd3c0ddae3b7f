import { buildSchema, graphql } from "graphql";
import { beforeEach, expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { sendJson } from "../mcp/web.ts";
import { inFile, openApi, recordingServer } from "./stage.ts";

const SDL = `
  type Note {
    id: ID!, title: String, errors: [String!], canDelete: Boolean, deleteAt: String, iconUrl(size: Int): String
    delete(dry: Boolean): Boolean, archive: Boolean, regenerateToken: String, zap(force: Boolean): Int, ops: NoteOps
  }
  type NoteOps { tidy: Int }
  type UserError { field: [String!], message: String! }
  type NotePayload { note: Note, userErrors: [UserError!]!, undo: Boolean }
  type OldPayload { customerUserErrors: [UserError!], error: String }
  type BulkPayload { notes: [Note!], errors: [String!] }
  type Outcome { succeeded: Boolean!, message: String }
  type Wrapped { responseResult: Outcome }
  type Tokens { accessToken: String, refreshToken: String, resetToken: String }
  interface Problem { code: Int }
  type Locked implements Problem { code: Int, message: String! }
  type QuotaError { message: String, code: String }
  type OutOfStock { message: String }
  type MoveSuccess { message: String }
  union Moved = MoveSuccess | Locked | QuotaError
  union Bought = Note | OutOfStock
  type PageOps { purgeHistory: Boolean, tidy: Int, rename(title: String!): NotePayload }
  type Admin { tidy: Int }
  type Editor { publish: Boolean, tidy: Int }
  input Look { color: String, colour: String @deprecated }
  type Query { note: Note, find(tag: String @deprecated(reason: "Use q"), q: String, look: Look): String }
  type Mutation {
    save(title: String!): NotePayload, saveOld(title: String!): OldPayload, saveAll(titles: [String!]!): BulkPayload
    touch(title: String!): Wrapped, move(to: String!): Moved, buy: Bought, createNote: Note, login(user: String): Tokens
    pages: PageOps, admin: Admin, page(id: ID): Editor
  }`;
const ran: string[] = [];
const action = (name: string) => () => ran.push(name) > 0;
const actions = Object.fromEntries(
  ["delete", "archive", "regenerateToken", "zap", "tidy", "undo", "purgeHistory", "publish"].map((name) => [
    name,
    action(name),
  ]),
);
const note = {
  __typename: "Note",
  id: 1,
  title: "a",
  canDelete: true,
  iconUrl: "u",
  ...actions,
  ops: actions,
};
const blank = [{ field: ["input", "title"], message: "Title is blank" }];
const save = ({ title }: any) => (
  ran.push(`save ${title}`),
  { ...actions, note: title ? note : null, userErrors: title ? [] : blank }
);
const rootValue = {
  note: { ...note, errors: ["old"] },
  find: ({ tag, q, look }: any) => [tag, q, look?.colour].join(),
  save,
  saveOld: ({ title }: any) => (title ? { error: title } : { customerUserErrors: blank }),
  saveAll: ({ titles }: any) => ({ notes: titles.filter(Boolean).map(() => note), errors: ["One is blank"] }),
  touch: ({ title }: any) => ({ responseResult: { succeeded: title !== "", message: "No title" } }),
  move: ({ to }: any) => ({ __typename: to, message: "Said", code: 7 }),
  buy: { __typename: "OutOfStock", message: "None left" },
  createNote: note,
  login: { accessToken: "a", refreshToken: "b", resetToken: "c" },
  pages: { ...actions, rename: save },
  admin: actions,
  page: actions,
};
const schema = buildSchema(SDL);
const answer = async (body: Buffer) => {
  const { query, variables } = JSON.parse(String(body));
  return graphql({ schema, rootValue, source: query, variableValues: variables });
};
const server = await recordingServer({
  "/graphql": async (response, { body }) => sendJson(response, 200, await answer(body)),
  "/old": async (response, { body }) =>
    body.includes("args(includeDeprecated")
      ? sendJson(response, 400, { errors: [{ message: 'Unknown argument "includeDeprecated"' }] })
      : sendJson(response, 200, await answer(body)),
});
const entry = { graphql: `${server.origin}/graphql` };
const gateway = startGateway(
  {},
  { apis: { api: entry, viewer: entry }, policy: { deny: ["viewer.@write"] } },
);
const output = async (code: string) => {
  const { output: value, error, reply } = await gateway.execute(code);
  expect(error, reply).toBeUndefined();
  return value;
};
const refusal = (call: string) =>
  output(`
seen = None
try: await api.${call}
except codemode.ToolError as e: seen = {"text": e.text, "data": e.data, "state": codemode.calls[-1].state}
seen`);
beforeEach(() => void (ran.length = 0));

test.each([
  ['save(title="")', "Title is blank (input.title)", "failed"],
  ['save(title="", select="note { id }")', "Title is blank (input.title)", "failed"],
  ['save(title="", select="userErrors { message: field }")', "Title is blank (input.title)", "unknown"],
  ['save(title="", select="userErrors: note { id } # why")', "Title is blank (input.title)", "failed"],
  ['saveOld(title="", select="__typename")', "Title is blank (input.title)", "failed"],
  ['saveOld(title="Too long")', "Too long", "failed"],
  ['touch(title="", select="__typename")', "succeeded is false: No title", "failed"],
  ['move(to="Locked")', "Locked: Said", "failed"],
  ['move(to="QuotaError", select="... on Locked { code }")', "QuotaError: Said", "failed"],
  ["buy()", "OutOfStock: None left", "unknown"],
  ['saveAll(titles=[""])', "One is blank", "failed"],
  ['saveAll(titles=["a", ""])', "One is blank", "unknown"],
  ['saveAll(titles=["a", ""], select="__typename")', "One is blank", "unknown"],
  [`pages(select='rename(title: "") { note { id } }')`, "Title is blank (input.title)", "failed"],
  [
    `graphql('mutation { ...F } fragment F on Mutation { x: save(title: "") { __typename } }')`,
    "Title is blank (input.title)",
    "failed",
  ],
  [
    `graphql('mutation { a: save(title: "a") { __typename } b: save(title: "") { __typename } }')`,
    "Title is blank (input.title)",
    "unknown",
  ],
])("%s raises", async (call, text, state) => {
  expect(await refusal(call)).toMatchObject({ text, state });
});

test("the error holds the answer, with the fields that tell of the refusal", async () => {
  expect(await refusal('save(title="", select="note { id }")')).toHaveProperty("data", {
    note: null,
    userErrors: blank,
  });
  expect(await refusal('move(to="QuotaError", select="__typename")')).toHaveProperty("data", {
    __typename: "QuotaError",
    message: "Said",
    code: "7",
  });
  expect(await output('codemode.calls[-1].headers["content-type"]')).toContain("json");
});

test.each([
  ['save(title="a", select="note { id }")', { note: { id: "1" } }],
  ['touch(title="a", select="responseResult { message }")', { responseResult: { message: "No title" } }],
  ['move(to="MoveSuccess", select="... on MoveSuccess { message }")', { message: "Said" }],
  [`graphql('mutation { x: save(title: "a") { note { id } } }')`, { x: { note: { id: "1" } } }],
  ['note(select="errors")', { errors: ["old"] }],
  ["login()", { accessToken: "a", refreshToken: "b", resetToken: "c" }],
])("%s gives just what was selected", async (call, value) => {
  expect(await output(`await api.${call}`)).toEqual(value);
});

test("a retry sends a refused mutation again, and not the one before it", async () => {
  const code = 'await api.save(title="a")\nawait api.save(title="")';
  await gateway.execute(code, { resume: (await gateway.execute(code)).id });
  expect(ran).toEqual(["save a", "save ", "save "]);
});

test("a default selection runs no field that may act, and describe names those", async () => {
  const plain = { id: "1", title: "a", canDelete: true, deleteAt: null, iconUrl: "u" };
  expect(await output("await viewer.note()")).toEqual({ ...plain, errors: ["old"] });
  expect(await output("await api.createNote()")).toEqual({ ...plain, errors: null });
  expect(await output('list(await api.save(title="a"))')).toEqual(["note", "userErrors"]);
  expect(ran).toEqual(["save a"]);
  expect(await output('codemode.describe("api.note")')).toContain("archive (Boolean)");
});

test.each(["pages()", "admin()", "page(id=1)"])(
  "the namespace %s runs only what the script names",
  async (call) => {
    expect((await gateway.execute(`await api.${call}`)).error?.message).toMatch(
      /select is required.*tidy: Int/,
    );
    expect(ran).toEqual([]);
    await output(`await api.${call.replace(/(\d?)\)/, (_, id) => `${id && "1, "}select="tidy")`)}`);
    expect(ran).toEqual(["tidy"]);
  },
);

test.each(['note(select="delete")', 'graphql("{ note { gone: delete } }")'])(
  "%s counts as a write",
  async (call) => {
    expect((await gateway.execute(`await viewer.${call}`)).error?.code).toBe("policy");
    expect(ran).toEqual([]);
    await output(`await api.${call}`);
    expect(ran).toEqual(["delete"]);
  },
);

test("a deprecated argument can be sent, and takes no other's position", async () => {
  expect(await output('await api.find("b", tag="a", look={"colour": "c"})')).toBe("a,b,c");
  expect(await output(`(await api.graphql('{ find(tag: "a") }')).find`)).toBe("a,,");
});

test("a server that cannot list deprecated arguments still loads", async () => {
  const { tools } = await (await openApi({ graphql: `${server.origin}/old` })).load();
  expect(tools.map(({ name }) => name)).toContain("find");
});

test("a schema file may extend types that it does not define", async () => {
  const text = `extend type Query { a: User } extend type Query { b: Int }
    extend type User @key(fields: "id") { id: ID } extend type Mutation { c: Int }`;
  const { tools } = await (await openApi({ ...entry, schema: inFile(text, "a.graphql") })).load();
  expect(tools.map(({ name }) => name)).toEqual(["a", "b", "c", "graphql"]);
});
