import { describe, expect, test } from "vitest";
import { callOf, callRow, shownCallOf } from "../../../src/ledger/sql/rows.ts";
import { type JsonObject, parseExactJson } from "../../../src/platform/json.ts";
import { masker } from "../../../src/platform/mask.ts";
import { billing, generic, gitea, github, resultOf, server, type Written } from "./server.ts";

const record = { id: 1, title: "One", body: "Text", state: "open", count: 1, due: null, tags: ["a"] };
const having = (more: JsonObject = {}) =>
  generic().read("list", {}, [
    { ...record, ...more },
    { ...record, id: 2 },
  ]);
const update = (fields: JsonObject, id = 1): Written => ["update", { id, ...fields }];
const at = { owner: "ann", repo: "app", index: 3 };
const issue = { ...record, number: 3, labels: [{ id: 1, name: "bug", color: "f00" }], due_date: null };
const onGitea = () => gitea().read("issueGetIssue", at, issue);

describe("an old value", () => {
  test("is null where the record says so, and missing where the record lacks the field", () => {
    expect(having().old(update({ due: "today", size: 2 }))).toEqual({ due: null });
  });

  test.each(["fields", "properties", "attributes", "body", "input", "patch"])(
    "is nested as the arguments are, in %s",
    (holder) => {
      expect(having().old(update({ [holder]: { title: "x" } }))).toEqual({ [holder]: { title: "One" } });
    },
  );

  test("of an object has the keys that the write leaves out, but no secret", () => {
    const run = having({ address: { zip: "1", city: "Oslo", token: "t" } });
    expect(run.old(update({ address: { zip: "1" } }))).toEqual({ address: { zip: "1", city: "Oslo" } });
  });

  test("is found in the record's own dict of fields, and under another spelling", () => {
    const run = having({ properties: { title: "Inner", due_date: "May" } });
    expect(run.old(update({ dueDate: "June", new_title: "x" }))).toEqual({
      dueDate: "May",
      new_title: "One",
    });
    expect(run.old(update({ properties: { title: "x" } }))).toEqual({ properties: { title: "Inner" } });
  });

  test("keeps its own form where the argument has another", () => {
    const run = having({ milestone: { id: 9, number: 3, title: "v1", url: "u" }, labels: issue.labels });
    expect(run.facts(...update({ milestone: 3, labels: [1] }))).toEqual({
      identifiedBy: ["id"],
      label: "One",
      before: { milestone: { id: 9, number: 3, title: "v1" }, labels: [{ id: 1, name: "bug" }] },
    });
  });

  test("is never shown for a write that adds, or whose verb we do not know", () => {
    const invoices = () => billing().read("list_invoices", {}, [record]);
    const all = [
      having().facts("add_comment", { id: 1, body: "Text" }),
      having().facts("append", { id: 1, body: "Text" }),
      having().facts("close", { id: 1, state: "open" }),
      having().facts("delete", { id: 1 }),
      having().facts("update", { id: 1 }),
      invoices().facts("increment_invoice", { id: 1, count: 1 }),
      invoices().facts("send_reminder", { invoice_id: 1, body: "Text" }),
      invoices().facts("add_payment", { invoice_id: 1, count: 1 }),
      onGitea().facts("issueCreateComment", { ...at, body: "Text" }),
      onGitea().facts("issueAddLabel", { ...at, labels: [1] }),
      github()
        .read("list_issues", at, [issue])
        .facts("add_issue_comment", { owner: "ann", repo: "app", issue_number: 3, body: "Text" }),
    ];
    for (const facts of all) expect(facts).toEqual({ identifiedBy: expect.any(Array), label: "One" });
  });

  test("is never shown for a secret", () => {
    const secrets = {
      password: "p",
      apiKey: "k",
      config: { token: "t", url: "u" },
      env: [{ name: "TOKEN", value: "t" }],
    };
    expect(having(secrets).facts(...update(secrets))).toEqual({
      identifiedBy: ["id"],
      label: "One",
      before: { config: { url: "u" } },
    });
    const run = server(["get_variable key"], ["set_variable key value"]);
    run.read("get_variable", { key: "API_TOKEN" }, { key: "API_TOKEN", value: "t" });
    expect(run.facts("set_variable", { key: "API_TOKEN", value: "t" })).toEqual({ identifiedBy: ["key"] });
  });

  test("is stored with its row, and masked there as an argument is", () => {
    const run = having({ body: "The key is hunter2hunter2." });
    const call = { ...run.calls[0]!, ...run.facts(...update({ body: "x" })) };
    const stored = callRow("job", call, false, masker(["hunter2hunter2"]));
    expect(callOf(stored).before).toEqual({ body: "The key is hunter2hunter2." });
    expect(shownCallOf(stored).before).toEqual({ body: "The key is ***." });
  });

  test("is a file's whole text, and never a part of it or words about it", () => {
    const files = () =>
      server(
        ["read_file path head?", "get_file_info path"],
        ["write_file path content", "edit_file path edits"],
      );
    const path = "/data/a.json";
    const write: Written = ["write_file", { path, content: "new" }];
    for (const text of ["old\n", '{"id": 1, "name": "app"}\n', ""]) {
      const run = files().read("read_file", { path }, text).read("get_file_info", { path }, "size: 4");
      expect(run.old(write)).toEqual({ content: text });
    }
    expect(files().read("read_file", { path, head: 1 }, "old").old(write)).toBeUndefined();
    expect(
      files()
        .read("read_file", { path }, "old")
        .old(["edit_file", { path, edits: [{ a: 1 }] }], write),
    ).toBeUndefined();
    expect(
      generic()
        .read("get", { id: 1 }, "A record in words")
        .old(update({ content: "x" })),
    ).toBeUndefined();
  });
});

describe("a write is marked as changing nothing", () => {
  test("if each field that it sets is known and equal", () => {
    const same = parseExactJson('{"count": 1.0, "due": null, "tags": ["a"]}') as JsonObject;
    expect(having().facts(...update(same)).isUnchanged).toBe(true);
  });

  test.each<JsonObject>([
    { count: "1" },
    { count: 1, size: 2 },
    { count: 1, title: "x" },
    { size: null },
    { place: { city: "Rome" } },
  ])("but not for %j", (fields) => {
    const facts = having({ place: { city: "Rome", zip: "1" } }).facts(...update(fields));
    expect(facts.label).toBe("One");
    expect(facts.isUnchanged).toBeUndefined();
  });

  test("but not with a placeholder, nor if it may clear what it leaves out", () => {
    const title = "<title of #1>";
    expect(
      having({ title }).facts("update", { id: 1, title }, { placeholders: [title] }).isUnchanged,
    ).toBeUndefined();
    expect(having().facts("put", { id: 1, data: { title: "One" } }).isUnchanged).toBeUndefined();
  });

  test("but not if it repeats a write that the user may skip", () => {
    const close = update({ state: "closed" });
    expect(having().plan(close, close)[1]).toEqual({
      identifiedBy: ["id"],
      label: "One",
      before: { state: "closed" },
    });
    expect(
      having()
        .send(...close)
        .facts(...close).isUnchanged,
    ).toBe(true);
  });
});

describe("after an earlier write", () => {
  const second = update({ title: "x", state: "y" });
  const both = { title: "One", state: "open" };

  test.each<[Written, JsonObject | undefined]>([
    [update({ title: "First" }), { ...both, title: "First" }],
    [update({ title: "First" }, 2), both],
    [update({ title: "First" }, 99), both],
    [["create", { title: "New" }], both],
    [["add_comment", { id: 1, body: "Hi" }], both],
    [["close", { id: 2 }], both],
    [update({ field: "state", value: "shut" }), { title: "One" }],
    [["close", { id: 1 }], undefined],
    [["append", { id: 1, title: "!" }], undefined],
    [["delete", { id: 1 }], undefined],
    [["bulk_update", { ids: [1, 2], state: "shut" }], undefined],
  ])("such as %j, planned or sent, the old values are %j", (first, old) => {
    expect(having().old(first, second)).toEqual(old);
    expect(
      having()
        .send(...first)
        .old(second),
    ).toEqual(old);
    expect(
      having()
        .send(...first)
        .read("get", { id: 1 }, record)
        .old(second),
    ).toEqual(both);
  });

  test("that was only planned, a later stage starts from the record", () => {
    const run = having();
    run.plan(update({ title: "Skipped" }));
    expect(run.old(second)).toEqual(both);
  });

  test.each(["unknown", "failed", "sent"] as const)("that is %s, its fields are not known", (state) => {
    expect(having().send("update", { id: 1, title: "First" }, { state }).old(second)).toEqual({
      state: "open",
    });
  });

  test("that ran beside the read, its fields are not known", () => {
    const run = generic().send("update", { id: 1, title: "First" }, { atMs: 0, ms: 50 });
    run.send("get", { id: 1 }, { atMs: 10, ms: 5, result: resultOf(record) });
    expect(run.old(second)).toEqual({ state: "open" });
  });

  test("whose arguments the journal has dropped, nothing is known", () => {
    expect(having().send("update", {}, { arguments: undefined }).old(second)).toBeUndefined();
  });

  test("with a placeholder, only what that cannot touch is known", () => {
    const [title, id] = ["<title of #1>", "<id of #1>"];
    expect(having().old(["update", { id: 1, title }, { placeholders: [title] }], second)).toEqual({
      state: "open",
    });
    const toMade: Written = ["update", { id, title: "z" }, { placeholders: [id], needs: [2] }];
    expect(having().old(["create", {}], toMade, second)).toEqual(both);
    expect(having().old(update({ count: 2 }), toMade, second)).toBeUndefined();
  });

  test.each<Written>([
    ["void_invoices", { customer_id: 9 }],
    ["update_invoices", { customer_id: 9, state: "void" }],
    ["bulk_update", { customer_id: 9, state: "void" }],
    ["apply_migration", { name: "m" }],
    ["run_sql", { project_id: 9, query: "q" }],
  ])("such as %s, which may change many records, nothing is known", (tool, args) => {
    const run = server(["list_invoices"], ["update_invoice id", [tool, ...Object.keys(args)].join(" ")]);
    const edit: Written = ["update_invoice", { id: 1, state: "x" }];
    expect(run.read("list_invoices", {}, [record]).old(edit)).toEqual({ state: "open" });
    expect(run.plan([tool, args], edit)[1]).toEqual({ identifiedBy: ["id"], label: "One" });
  });

  test("that gives another record its name, nothing is known", () => {
    const run = server(["list_pages"], ["rename_page slug new_slug", "update_page slug"]);
    run.read("list_pages", {}, [
      { slug: "a", title: "A" },
      { slug: "b", title: "B" },
    ]);
    const edit: Written = ["update_page", { slug: "b", title: "x" }];
    expect(run.old(edit)).toEqual({ title: "B" });
    expect(run.old(["rename_page", { slug: "a", new_slug: "b" }], edit)).toBeUndefined();
  });

  test("on Gitea, only the fields that it may touch are in doubt", () => {
    const edit: Written = ["issueEditIssue", { ...at, title: "x", body: "y" }];
    const replace: Written = ["issueReplaceLabels", { ...at, labels: [2] }];
    const add: Written = ["issueAddLabel", { ...at, labels: [5] }];
    const create: Written = ["issueCreateIssue", { owner: "ann", repo: "app", title: "New" }];
    const comment: Written = ["issueCreateComment", { ...at, body: "Hi" }];
    const elsewhere: Written = ["issueEditComment", { owner: "ann", repo: "app", id: 3, body: "z" }];
    expect(onGitea().old(add, create, comment, elsewhere, edit)).toEqual({ title: "One", body: "Text" });
    expect(onGitea().old(edit, replace)).toEqual({ labels: [{ id: 1, name: "bug" }] });
    expect(onGitea().old(add, replace)).toBeUndefined();
  });
});

describe("a label", () => {
  const labelOf = (fields: JsonObject) =>
    generic()
      .read("list", {}, [{ id: 1, ...fields }])
      .facts("delete", { id: 1 }).label;

  test.each<[JsonObject, string | undefined]>([
    [{ number: "INV-0001", customer: { id: 2, name: "Acme" } }, "INV-0001, Acme"],
    [{ key: "ENG-12", fields: { summary: "Slow start" } }, "ENG-12, Slow start"],
    [{ subject: "Two\nlines", email: "a@example.com" }, "Two lines"],
    [{ first_name: "Ann", last_name: "Lee" }, "Ann Lee"],
    [{ properties: { Task: { type: "title", title: [{ plain_text: "Ship it" }] } } }, "Ship it"],
    [{ key: "sk-live-abc", token: "t", password: "p", value: "v" }, undefined],
  ])("of %j is %j", (fields, label) => expect(labelOf(fields)).toBe(label));

  test("is short, and holds no half of a secret", () => {
    const label = labelOf({ title: `${"x".repeat(110)}hunter2hunter2${"y".repeat(99)}` })!;
    expect(label.length).toBeLessThanOrEqual(121);
    expect(label).toContain("x***y");
  });

  test("has the name that a sent write gave the record", () => {
    expect(
      having()
        .send(...update({ title: "Renamed" }))
        .facts("delete", { id: 1 }).label,
    ).toBe("Renamed");
  });
});

test("the work grows with the number of writes, also where all have one id or one record", () => {
  const size = 500;
  const run = github();
  const repos = Array.from({ length: size }, (_, n) => ({ owner: "ann", repo: `r${n}` }));
  for (const repo of repos) run.read("list_issues", repo, [{ number: 1, title: repo.repo }]);
  let looks = 0;
  for (const call of run.calls) {
    const value = call.arguments;
    Object.defineProperty(call, "arguments", { get: () => (looks++, value) });
  }
  const labels = repos.map(
    (repo) => run.facts("update_issue_title", { ...repo, issue_number: 1, title: "x" }).label,
  );
  expect(labels).toEqual(repos.map(({ repo }) => repo));
  expect(looks).toBeLessThan(size * 10);
});
