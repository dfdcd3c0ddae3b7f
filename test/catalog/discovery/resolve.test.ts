import { expect, test } from "vitest";
import type { Tool } from "../../../src/core/source.ts";
import { ListedSource, listingOf, object, registryOf, string } from "./harness.ts";

const registry = registryOf(
  new ListedSource("crm", [
    ..."note-add note.add 2fa import getUser tag-add tag_add archive_all delete_contact".split(" "),
    { name: "list_contacts", inputSchema: object({ q: string }, ["q"]) },
  ]),
  new ListedSource("my mail", ["send_message"]),
);
const failure = (written: string, isVisible?: (tool: Tool) => boolean) =>
  Promise.resolve(registry.resolve("crm", written, false, isVisible)).then(
    String,
    (error) => `${error.code}: ${error.message}`,
  );

test.each([
  ["note-add", "note-add", 'crm["note-add"]'],
  ["note.add", "note.add", 'crm["note.add"]'],
  ["_2fa", "2fa", "crm._2fa"],
  ["import_", "import", "crm.import_"],
  ["get_user", "getUser", "crm.getUser"],
  ["tag_add", "tag_add", "crm.tag_add"],
  ["tag-add", "tag-add", 'crm["tag-add"]'],
])("%s is the tool %s, shown as %s", (written, name, callee) => {
  const tool = registry.resolve("crm", written, false) as Tool;
  expect([tool.name, registry.calleeOf(tool)]).toEqual([name, callee]);
});

test("an ambiguous alias raises, with each exact form", async () => {
  expect(await failure("note_add")).toBe(
    'name: crm.note_add is ambiguous. Use the exact name:\n  crm["note-add"]()\n  crm["note.add"]()',
  );
});

test("a subscript takes no alias", async () => {
  await expect(registry.resolve("crm", "get_user", true)).rejects.toThrow("Did you mean:\n  crm.getUser()");
});

test.each([
  ["list_contcts", "crm.list_contacts(q: str)"],
  ["listContacts", "crm.list_contacts(q: str)"],
  ["contacts_list", "crm.list_contacts(q: str)"],
  ["crm_list_contacts", "crm.list_contacts(q: str)"],
  ["remove_contact", "crm.delete_contact()"],
  ["send_message", "my_mail.send_message()"],
])("%s gets %s first", async (written, line) => {
  expect(await failure(written)).toContain(`Did you mean:\n  ${line}`);
});

test("a name like no other gets what there is, but for hidden tools", async () => {
  const isVisible = ({ name }: Tool) => name === "getUser";
  expect(await failure("xyzzy", isVisible)).toBe('name: crm has no tool "xyzzy".\nIts tools: crm.getUser');
  expect(await failure("delete_contacts", isVisible)).not.toContain("crm.delete_contact");
});

test("a server that is gone raises", () => {
  expect(() => registry.resolve("crn", "find", false)).toThrow('There is no server "crn". Did you mean crm?');
});

test("a source is loaded only for a tool that its known listing lacks", async () => {
  const source = new ListedSource("crm", ["old", "new"]);
  source.known = listingOf("crm", ["old"], true);
  const cached = registryOf(source);
  expect([cached.resolve("crm", "old", false), source.loads]).toMatchObject([{ name: "old" }, 0]);
  expect([await cached.resolve("crm", "new", false), source.loads]).toMatchObject([{ name: "new" }, 1]);
});

test("a proxy answers to any path", () => {
  const source = new ListedSource("api");
  source.toolAt = (name) => listingOf("api", [{ name, variadic: true }]).tools[0]!;
  const proxied = registryOf(source);
  expect(proxied.bindings).toEqual([{ global: "api", server: "api", proxy: true }]);
  expect(proxied.calleeOf(proxied.resolve("api", "users.list", false) as Tool)).toBe("api.users.list");
});

test.each<[string, string, number]>([
  ["a call", 'await my_mail.send(to="a")', 1],
  ["a mention without a call", "print(my_mail.send)", 0],
  ["an attribute of that name", "user.my_mail.send()", 0],
  ["a longer name", "not_my_mail.send()", 0],
])("a script with %s starts an idle server as it should", (_, code, loads) => {
  const [mail, other] = [new ListedSource("my mail", ["send"]), new ListedSource("crm", ["find"])];
  registryOf(mail, other).anticipate(code, () => true);
  expect([mail.loads, other.loads]).toEqual([loads, 0]);
});

test("a named server is not started ahead where policy hides it, or once it has failed", () => {
  const [hidden, failed] = [new ListedSource("hidden", ["find"]), new ListedSource("failed", ["find"])];
  failed.state = { state: "failed", reason: "down" };
  registryOf(hidden, failed).anticipate("hidden.find()\nfailed.find()", ({ server }) => server !== "hidden");
  expect([hidden.loads, failed.loads]).toEqual([0, 0]);
});
