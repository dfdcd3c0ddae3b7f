// Real work through a real Gitea and a real PostGraphile, from a real client.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { Client } from "pg";
import { afterAll, expect, test, vi } from "vitest";
import { packageRoot } from "../../../src/platform/paths.ts";
import { freePort } from "../../sources/mcp/web.ts";
import { startHost } from "../../support/host.ts";
import { newDatabase } from "../replicas/postgres.ts";
import { startGitea } from "./gitea.ts";

const gitea = await startGitea();
const token = gitea.addUser("owner");

const database = await newDatabase();
const sql = new Client(database);
await sql.connect();
await sql.query(`
  create table customer (id serial primary key, name text not null);
  create table purchase (id serial primary key, customer_id int references customer, total numeric not null);
  insert into customer (name) values ('first');
  insert into purchase (customer_id, total) select 1, n from generate_series(1, 25) n`);
const port = await freePort();
const cli = join(packageRoot, ".cache/interop/node_modules/postgraphile/cli.js");
const flags = [
  "--connection",
  database,
  "--host",
  "127.0.0.1",
  "--port",
  String(port),
  "--disable-query-log",
];
const postgraphile = spawn(process.execPath, [cli, ...flags], { stdio: "ignore" });
afterAll(() => (postgraphile.kill("SIGKILL"), sql.end()));
const graphql = `http://127.0.0.1:${port}/graphql`;
await vi.waitFor(() => fetch(graphql), { timeout: 60_000, interval: 200 });

const questions: string[] = [];
const host = await startHost({
  config: {
    codemode: {
      apis: {
        gitea: { ...gitea.entry, headers: { Authorization: "token ${GITEA_TOKEN}" } },
        shop: { graphql },
      },
    },
  },
  env: { GITEA_TOKEN: token },
  elicit: ({ message }) => (questions.push(message), { action: "accept", content: {} }),
});

async function run(code: string, more = {}) {
  const { text, isError } = await host.execute({ code, timeout: 100, ...more });
  expect(isError, text).toBe(false);
  return text;
}

test("Gitea: a repository and 120 issues are made, and paged through", async () => {
  expect(await run('codemode.search("create an issue", "gitea")')).toContain("issueCreateIssue(");
  const titles = await run(`
await gitea.createCurrentUserRepo(name="work", auto_init=True)
at = {"owner": "owner", "repo": "work"}
for n in range(120):
    await gitea.issue_create_issue(**at, title=f"Task {n}")
issues = [i async for i in codemode.paginate(gitea.issueListIssues, **at)]
[len(issues), len({i.title for i in issues})]`);
  expect(titles).toBe("[120, 120]");
});

test("Gitea: a file goes up from the workspace, and another comes down", async () => {
  const reply = await run(`
open("data.zip", "wb").write(bytes(range(256)))
made = await gitea.issueCreateIssueAttachment(**at, index=1, attachment="data.zip")
await gitea.repoGetRawFile(**at, filepath="README.md", save_to="readme.md")
print(made.name, made.size, open("readme.md").read(6), made.browser_download_url)`);
  expect(reply).toContain("data.zip 256 # work");
  const uploaded = await fetch(/http:\S+/.exec(reply)![0]);
  expect([...(await uploaded.bytes())]).toEqual([...Array(256).keys()]);
});

test("Gitea: all 120 are edited under one plan", async () => {
  await run('for i in issues: await gitea.issueEditIssue(**at, index=i.number, state="closed")', {
    plan: true,
  });
  expect(questions).toEqual([expect.stringMatching(/120 writes[^]*issueEditIssue/)]);
  expect(
    await run('len(await codemode.paginate(gitea.issueListIssues, **at, state="closed", limit=50))'),
  ).toBe("120");
});

test("Gitea: a missing repository raises with its status", async () => {
  expect(
    await run('try: await gitea.repoGet("owner", "none")\nexcept codemode.ToolError as e: print(e.status)'),
  ).toBe("404");
});

test("PostGraphile: queries, pages, mutations and errors", async () => {
  expect(
    await run("sum([float(p.total) async for p in codemode.paginate(shop.allPurchases, first=10)])"),
  ).toBe("325.0");
  expect(
    await run(
      '(await shop.purchaseById(id=3, select="customerByCustomerId { name }")).customerByCustomerId.name',
    ),
  ).toContain("first");
  expect(await run('(await shop.createCustomer(input={"customer": {"name": "second"}})).customer.id')).toBe(
    "2",
  );
  expect(
    await run(
      '(await shop.graphql("query($n: Int) { allCustomers(first: $n) { totalCount } }", variables={"n": 1})).allCustomers.totalCount',
    ),
  ).toBe("2");
  expect((await sql.query("select name from customer order by id")).rows).toEqual([
    { name: "first" },
    { name: "second" },
  ]);
  const orphan = await host.execute(
    'await shop.createPurchase(input={"purchase": {"customerId": 9, "total": "1"}})',
  );
  expect(orphan.text).toMatch(/ToolError.*foreign key/);
});
