import { describe, expect, test } from "vitest";
import { billing, generic, gitea, github, resultOf, server, type Written } from "./server.ts";

const invoice = { id: 5, number: "INV-0001", customer: "Acme", amount: 10, status: "open" };
const at = { owner: "ann", repo: "app" };
const issues = [
  {
    id: 7,
    number: 3,
    title: "Three",
    state: "open",
    labels: [{ id: 1, name: "bug" }],
    milestone: { id: 1, title: "v1" },
  },
  { id: 11, number: 7, title: "Seven", state: "open", labels: [], milestone: null },
];

describe("a write finds its record", () => {
  test.each<Written>([
    ["update_invoice", { invoice_id: 5, status: "void" }],
    ["update_invoice", { invoice_id: "5", status: "void" }],
    ["editInvoice", { invoiceId: 5, status: "void" }],
    ["set_invoice_status", { id: 5, status: "void" }],
  ])("by the id of %s %j", (...write) => {
    for (const read of ["list_invoices", "list_overdue"]) {
      const run = server(
        [read],
        ["update_invoice invoice_id", "editInvoice invoiceId", "set_invoice_status id status"],
      );
      expect(run.read(read, {}, [invoice]).facts(...write)).toEqual({
        identifiedBy: [Object.keys(write[1])[0]],
        label: "INV-0001, Acme",
        before: { status: "open" },
      });
    }
  });

  test.each([
    [[{ items: [invoice], total: 1 }]],
    [[{ data: { invoices: [invoice] } }]],
    [[{ results: [invoice], next: null }]],
    [[{ nodes: [invoice] }]],
    [[{ edges: [{ cursor: "a", node: invoice }] }]],
    [[{ number: 0, size: 20, content: [invoice] }]],
    [[{ 5: invoice }]],
    [[invoice, { id: 6 }]],
  ])("in the list %j", (blocks) => {
    const write: Written = ["update_invoice", { invoice_id: 5, amount: 1 }];
    expect(
      billing()
        .read("list_invoices", {}, ...blocks)
        .old(write),
    ).toEqual({ amount: 10 });
    expect(
      generic()
        .read("list", {}, ...blocks)
        .old(["update", { id: 5, amount: 1 }]),
    ).toEqual({ amount: 10 });
  });

  test.each([[invoice], [{ invoice }], [{ data: invoice, ok: true }], [[invoice]], [{ amount: 10 }]])(
    "read alone, as %j",
    (value) => {
      const write: Written = ["update_invoice", { invoice_id: 5, amount: 1 }];
      expect(billing().read("get_invoice", { invoice_id: 5 }, value).old(write)).toEqual({ amount: 10 });
      expect(
        generic()
          .read("get", { id: 5 }, value)
          .old(["update", { id: 5, amount: 1 }]),
      ).toEqual({ amount: 10 });
    },
  );

  test.each(["key", "slug", "name", "path", "uuid", "email", "isbn"])("by its %s", (id) => {
    const record = { [id]: "a", size: 1 };
    const reads = [`get_thing ${id}`, "list_things"];
    const write: Written = ["update_thing", { [id]: "a", size: 2 }];
    const run = () => server(reads, [`update_thing ${id} size?`]);
    expect(
      run()
        .read("list_things", {}, [record, { [id]: "b", size: 9 }])
        .old(write),
    ).toEqual({ size: 1 });
    expect(
      run()
        .read("get_thing", { [id]: "a" }, record)
        .old(write),
    ).toEqual({ size: 1 });
  });

  test("by an integer past 2^53", () => {
    const run = generic().read("list", {}, [
      { id: 9007199254740992n, name: "Even" },
      { id: 9007199254740993n, name: "Odd" },
    ]);
    expect(run.facts("delete", { id: 9007199254740993n }).label).toBe("Odd");
    expect(run.facts("delete", { id: "9007199254740992" }).label).toBe("Even");
  });

  test("by its number, where its id is another issue's number", () => {
    const routes = gitea().read("issueListIssues", { ...at, state: "open" }, issues);
    expect(routes.facts("issueEditIssue", { ...at, index: 7, state: "closed" })).toEqual({
      identifiedBy: ["owner", "repo", "index"],
      label: "Seven",
      before: { state: "open" },
    });
    expect(routes.facts("issueEditIssue", { ...at, index: 11, state: "closed" })).toEqual({});
    const names = github().read("list_issues", { ...at, state: "open" }, { issues });
    const edit = { ...at, method: "update", state: "closed" };
    expect(names.facts("issue_write", { ...edit, issue_number: 7 })).toMatchObject({
      label: "Seven",
      before: { state: "open" },
    });
    expect(names.facts("issue_write", { ...edit, issue_number: 11 })).toEqual({});
  });

  test("with the same key for two tools, and again in a fresh result", () => {
    const run = gitea().read("issueListIssues", at, issues);
    const [edit, comment, other] = run
      .describe(
        ["issueEditIssue", { ...at, index: 3, title: "x" }],
        ["issueCreateComment", { ...at, index: 3, body: "x" }],
        ["issueEditIssue", { ...at, index: 7, title: "x" }],
      )
      .map(({ found }) => found!);
    expect(edit!.key).toBe(comment!.key);
    expect(edit!.key).not.toBe(other!.key);
    const fresh = resultOf([{ id: 7, number: 3, title: "New" }]);
    expect(edit!.findIn(fresh)).toMatchObject({ title: "New" });
    expect(other!.findIn(fresh)).toBeUndefined();
    run.send("issueCreateComment", { ...at, index: 3, body: "x" });
    const later = run.describe(...[3, 7].map((index): Written => ["issueEditIssue", { ...at, index }]));
    expect(later.map(({ found }) => found!.isWritten)).toEqual([true, false]);
  });

  test("in the latest of several reads", () => {
    const run = generic()
      .read("list", { page: 1 }, [invoice])
      .read("list", { page: 2 }, [{ ...invoice, amount: 11 }]);
    expect(run.old(["update", { id: 5, amount: 1 }])).toEqual({ amount: 11 });
    run.read("get", { id: 5 }, { ...invoice, amount: 12, customer: "Acme Ltd" });
    expect(run.old(["update", { id: 5, amount: 1 }])).toEqual({ amount: 12 });
  });

  test("as the one that a comment, a label or an action is about", () => {
    const run = gitea()
      .read("issueListIssues", at, issues)
      .read("issueListLabels", at, [{ id: 1, name: "bug" }]);
    expect(run.facts("issueRemoveLabel", { ...at, index: 3, id: 1 }).label).toBe("Three");
    expect(run.facts("issueEditLabel", { ...at, id: 1, name: "fault" }).before).toEqual({ name: "bug" });
    const pulls = github().read("list_pull_requests", at, [{ number: 3, title: "Pull", draft: true }]);
    expect(pulls.facts("merge_pull_request", { ...at, pullNumber: 3 }).label).toBe("Pull");
    expect(pulls.old(["update_pull_request_draft_state", { ...at, pullNumber: 3, draft: false }])).toEqual({
      draft: true,
    });
    for (const tool of ["void_invoice", "invoice_void", "send_invoice"])
      expect(billing().read("list_invoices", {}, [invoice]).facts(tool, { id: 5 }).label).toBe(
        "INV-0001, Acme",
      );
  });

  test("by the kind that an argument names", () => {
    const run = server(["list-objects objectType"], ["batch-update-objects objectType inputs"]);
    run.read(
      "list-objects",
      { objectType: "contacts" },
      { results: [{ id: "5", properties: { email: "a@example.com" } }] },
    );
    const inputs = [{ id: "5", properties: { email: "b@example.com" } }];
    expect(run.facts("batch-update-objects", { objectType: "contacts", inputs })).toMatchObject({
      label: "a@example.com",
      before: { inputs: [{ properties: { email: "a@example.com" } }] },
    });
    expect(run.facts("batch-update-objects", { objectType: "deals", inputs })).toEqual({});
  });
});

describe("a write does not take for its record", () => {
  const customer = { id: 5, name: "Acme", status: "active" };

  test("one of another kind with the same id", () => {
    const run = billing().read("get_customer", { id: 5 }, customer).read("list_customers", {}, [customer]);
    expect(run.facts("update_invoice", { invoice_id: 5, status: "void" })).toEqual({});
    expect(run.facts("set_invoice_status", { id: 5, status: "void" })).toEqual({});
    expect(run.facts("void_invoice", { id: 5 })).toEqual({});
    expect(run.facts("update", { id: 5, status: "void" })).toEqual({});
    run.read("list_invoices", {}, [invoice]);
    expect(run.old(["update_invoice", { invoice_id: 5, status: "x" }])).toEqual({ status: "open" });
    expect(run.old(["update_customer", { id: 5, status: "x" }])).toEqual({ status: "active" });
  });

  test("one of a named kind for a tool that names none, unless the server has no other", () => {
    const labelWith = (reads: string[]) =>
      server(reads, ["update id"]).read("get_customer", { id: 5 }, customer).facts("update", { id: 5 }).label;
    expect(labelWith(["get_customer id"])).toBe("Acme");
    expect(labelWith(["get_customer id", "get id"])).toBeUndefined();
  });

  test("one of a kind with a longer name", () => {
    const run = server(
      ["list_purchase_orders"],
      ["update_order id", "update_purchase_order id", "update_sales_order id"],
    );
    run.read("list_purchase_orders", {}, [{ id: 5, total: 1 }]);
    expect(run.old(["update_purchase_order", { id: 5, total: 2 }])).toEqual({ total: 1 });
    expect(run.facts("update_order", { id: 5, total: 2 })).toEqual({});
    expect(run.facts("update_sales_order", { id: 5, total: 2 })).toEqual({});
  });

  test("one that is nested in a record, or stands beside the list", () => {
    const run = gitea().read("issueListIssues", at, issues);
    expect(run.facts("issueEditMilestone", { ...at, id: 1, title: "x" })).toEqual({});
    expect(run.facts("issueEditLabel", { ...at, id: 7, name: "x" })).toEqual({});
    const lines = { id: 9, items: [{ id: 5, name: "Line" }], customer };
    expect(
      generic().read("get", { id: 9 }, lines).read("list", {}, [lines]).facts("delete", { id: 5 }),
    ).toEqual({});
    const mixed = { invoices: [{ id: 6 }], customers: [customer] };
    expect(generic().read("list", {}, mixed).facts("delete", { id: 5 })).toEqual({});
    expect(billing().read("list_invoices", {}, mixed).facts("void_invoice", { id: 5 })).toEqual({});
  });

  test("a comment for an issue, or an issue for a comment or a pull request", () => {
    const comments = [{ id: 3, body: "Hello" }];
    const run = gitea().read("issueGetComments", { ...at, index: 3 }, comments);
    expect(run.facts("issueEditIssue", { ...at, index: 3, body: "x" })).toEqual({});
    expect(run.old(["issueEditComment", { ...at, id: 3, body: "x" }])).toEqual({ body: "Hello" });
    expect(
      gitea()
        .read("issueListIssues", at, issues)
        .facts("issueEditComment", { ...at, id: 7, body: "x" }),
    ).toEqual({});
    const names = github().read("issue_read", { ...at, method: "get_comments", issue_number: 3 }, comments);
    expect(names.facts("issue_write", { ...at, method: "update", issue_number: 3, body: "x" })).toEqual({});
    expect(
      names.read("list_issues", at, issues).facts("update_pull_request", { ...at, pullNumber: 3 }),
    ).toEqual({});
  });

  test("one of another repository, or of a search that does not say which", () => {
    const edit = { owner: "ann", repo: "site", title: "x" };
    const routes = gitea().read("issueListIssues", at, issues).read("issueSearchIssues", {}, issues);
    expect(routes.facts("issueEditIssue", { ...edit, index: 3 })).toEqual({});
    const names = github().read("list_issues", at, issues).read("search_issues", { query: "x" }, issues);
    expect(names.facts("update_issue_title", { ...edit, issue_number: 3 })).toEqual({});
    names.read("list_issues", { ...at, repo: "site" }, [{ number: 3, title: "Of the site" }]);
    expect(names.old(["update_issue_title", { ...edit, issue_number: 3 }])).toEqual({ title: "Of the site" });
    expect(generic().read("list", { shop: "a" }, [invoice]).facts("update", { shop: "b", id: 5 })).toEqual(
      {},
    );
  });

  test("either of two with its id", () => {
    const write: Written = ["update", { id: 5, status: "void" }];
    expect(
      generic()
        .read("list", {}, [invoice, customer])
        .facts(...write),
    ).toEqual({});
    expect(
      generic()
        .read("list", { shop: "a" }, [invoice])
        .read("list", { shop: "b" }, [customer])
        .facts(...write),
    ).toEqual({});
  });

  test("the repository that an issue is made in, or a namesake of what it creates", () => {
    const run = gitea().read("repoGet", at, { id: 1, name: "app", description: "Old" });
    expect(run.facts("issueCreateIssue", { ...at, title: "x" })).toEqual({});
    expect(run.old(["repoEdit", { ...at, description: "New" }])).toEqual({ description: "Old" });
    expect(generic().read("list", {}, [customer]).facts("create", { name: "Acme" })).toEqual({});
  });

  test("what a read gave that failed, or whose result was dropped", () => {
    const run = generic()
      .send("get", { id: 5 }, { state: "failed", result: resultOf(invoice) })
      .send("get", { id: 5 });
    expect(run.facts("delete", { id: 5 })).toEqual({});
  });
});

describe("a tool that is named after a field", () => {
  const item = { id: 1, sku: "B-1", name: "Bolt", price: 2, stock: 3, status: "sold" };
  const shop = () =>
    server(
      ["get_item id", "list_items", "get_customer id", "get_service id"],
      [
        "set_price id price",
        "set_stock id quantity",
        "set_status id status",
        "set_item_status id new_status",
        "adjust_stock sku stock",
        "update_reservation sku stock",
      ],
    );
  const withItem = () => shop().read("get_item", { id: 1 }, item);

  test("finds the one record that has that field, among several kinds", () => {
    const run = withItem().read("get_customer", { id: 1 }, { id: 1, name: "Ann" });
    expect(run.facts("set_price", { id: 1, price: 5 })).toMatchObject({
      label: "B-1, Bolt",
      before: { price: 2 },
    });
  });

  test("finds none where two kinds have the field, or many kinds may", () => {
    const run = withItem().read("get_service", { id: 1 }, { id: 1, name: "Repair", price: 9 });
    expect(run.facts("set_price", { id: 1, price: 5 })).toEqual({});
    expect(withItem().facts("set_status", { id: 1, status: "x" })).toEqual({});
  });

  test("may have another name for the value", () => {
    expect(withItem().old(["set_stock", { id: 1, quantity: 5 }])).toEqual({ quantity: 3 });
    expect(withItem().old(["set_item_status", { id: 1, new_status: "x" }])).toEqual({ new_status: "sold" });
  });

  test("names the product of a sku, and shows no old value unless it sets one", () => {
    const run = shop().read("list_items", {}, [item]);
    expect(run.facts("adjust_stock", { sku: "B-1", stock: 1 })).toEqual({
      identifiedBy: ["sku"],
      label: "Bolt",
    });
    expect(run.old(["update_reservation", { sku: "B-1", stock: 1 }])).toBeUndefined();
  });
});

test("a GraphQL query that the script wrote gives records, unless it has an alias", () => {
  const oldAfter = (query: string) =>
    server(["graphql query", "product id"], ["updateProduct id"])
      .read("graphql", { query }, { products: { nodes: [{ id: "1", price: 2 }] } })
      .old(["updateProduct", { id: "1", price: 3 }]);
  expect(oldAfter("{ products(first: 5) { nodes { id price } } }")).toEqual({ price: 2 });
  expect(oldAfter("{ products { nodes { id price: cost } } }")).toBeUndefined();
});

test("an argument that is named after the kind is the id, unless it may be the record's number", () => {
  const factsOf = (tool: string, number: string | number) =>
    server(["list_invoices"], ["update_invoice invoice", "delete_invoice invoice"])
      .read("list_invoices", {}, [{ id: 4411, number, customer: "Acme", amount: 2 }])
      .facts(tool, { invoice: 4411, amount: 3 });
  expect(factsOf("update_invoice", "INV-0001")).toMatchObject({
    label: "INV-0001, Acme",
    before: { amount: 2 },
  });
  expect(factsOf("delete_invoice", "INV-0001").label).toBe("INV-0001, Acme");
  expect(factsOf("update_invoice", 7)).toEqual({});
});
