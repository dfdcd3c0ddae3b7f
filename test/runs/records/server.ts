import type { CallRecord } from "../../../src/core/calls.ts";
import type { Tool, ToolResult } from "../../../src/core/source.ts";
import { type JsonObject, stringifyJson } from "../../../src/platform/json.ts";
import { masker } from "../../../src/platform/mask.ts";
import { ServerRecords } from "../../../src/runs/records/server-records.ts";

/** A tool's name and its arguments, and more for its row. */
export type Written = [tool: string, args: JsonObject, more?: Partial<CallRecord>];

export const resultOf = (...values: unknown[]): ToolResult => ({
  content: values.map((value) => ({
    type: "text",
    text: typeof value === "string" ? value : stringifyJson(value),
  })),
});

/** A tool is written as "name id state?", where "?" marks what is optional. Its route may follow a colon. */
function toolOf(text: string, effect: Tool["effect"]): Tool {
  const [signature = "", route] = text.split(": ");
  const [name = "", ...parameters] = signature.split(" ");
  const [method = "", path = ""] = route?.split(" ") ?? [];
  parameters.push(...(path.match(/(?<=\{)\w+/g) ?? []));
  const properties = Object.fromEntries(parameters.map((each) => [each.replace("?", ""), {}]));
  const inputSchema = { properties, required: parameters.filter((each) => !each.endsWith("?")) };
  const tool = { server: "api", name, description: "", effect, parallel: false, inputSchema };
  if (name === "graphql") return { ...tool, partsOf: () => [] };
  return route ? { ...tool, route: { method, path } } : tool;
}

/** One run's calls to a server with these tools, with no sandbox and no process. */
export function server(reads: string[], writes: string[]) {
  const tools = [
    ...reads.map((each) => toolOf(each, "read")),
    ...writes.map((each) => toolOf(each, "write")),
  ];
  const records = new ServerRecords({ id: "run", maxNesting: 100, mask: masker(["hunter2hunter2"]) }, tools);
  const calls: CallRecord[] = [];
  let lastId = 0;
  const rowOf = ([name, args, more]: Written): CallRecord => {
    const tool = tools.find((each) => each.name === name)!;
    return { id: ++lastId, run: "run", state: "done", tool, arguments: args, ...more };
  };
  const describe = (...rows: Written[]) => records.describe(calls, rows.map(rowOf));
  const self = {
    calls,
    describe,
    read: (tool: string, args: JsonObject, ...values: unknown[]) =>
      self.send(tool, args, { result: resultOf(...values) }),
    send: (...row: Written) => (calls.push(rowOf(row)), self),
    plan: (...rows: Written[]) => describe(...rows).map(({ facts }) => facts),
    facts: (...row: Written) => self.plan(row)[0]!,
    /** What the last of the writes shows as old. */
    old: (...rows: Written[]) => self.plan(...rows).at(-1)!.before,
  };
  return self;
}

export const generic = () =>
  server(
    ["get id", "list status? page? shop?"],
    [
      "update id",
      "delete id",
      "create",
      "close id",
      "add_comment id body",
      "append id",
      "bulk_update",
      "put id",
    ],
  );

export const billing = () =>
  server(
    ["get_invoice invoice_id", "list_invoices status?", "list_overdue", "get_customer id", "list_customers"],
    [
      "update_invoice invoice_id",
      "editInvoice invoiceId",
      "set_invoice_status id status",
      "void_invoice id",
      "invoice_void id",
      "send_invoice id",
      "send_reminder invoice_id",
      "increment_invoice id amount",
      "create_invoice customer_id",
      "add_payment invoice_id amount",
      "update_customer id",
      "update id",
    ],
  );

const REPO = "/repos/{owner}/{repo}";
export const gitea = () =>
  server(
    [
      `repoGet: GET ${REPO}`,
      `issueListIssues state?: GET ${REPO}/issues`,
      `issueGetIssue: GET ${REPO}/issues/{index}`,
      `issueGetComments: GET ${REPO}/issues/{index}/comments`,
      `issueListLabels: GET ${REPO}/labels`,
      "issueSearchIssues: GET /repos/issues/search",
    ],
    [
      `repoEdit: PATCH ${REPO}`,
      `repoCreateFork: POST ${REPO}/forks`,
      `issueCreateIssue title: POST ${REPO}/issues`,
      `issueEditIssue: PATCH ${REPO}/issues/{index}`,
      `issueCreateComment body: POST ${REPO}/issues/{index}/comments`,
      `issueEditComment body: PATCH ${REPO}/issues/comments/{id}`,
      `issueAddLabel labels?: POST ${REPO}/issues/{index}/labels`,
      `issueReplaceLabels labels?: PUT ${REPO}/issues/{index}/labels`,
      `issueRemoveLabel: DELETE ${REPO}/issues/{index}/labels/{id}`,
      `issueEditIssueDeadline due_date: POST ${REPO}/issues/{index}/deadline`,
      `issueEditLabel: PATCH ${REPO}/labels/{id}`,
      `issueEditMilestone: PATCH ${REPO}/milestones/{id}`,
    ],
  );

export const github = () =>
  server(
    [
      "list_issues owner repo state?",
      "issue_read method owner repo issue_number",
      "search_issues query",
      "list_pull_requests owner repo",
    ],
    [
      "issue_write method owner repo issue_number? title? state?",
      "update_issue_title owner repo issue_number title",
      "add_issue_comment owner repo issue_number body? comment_id?",
      "update_pull_request owner repo pullNumber",
      "merge_pull_request owner repo pullNumber",
      "update_pull_request_draft_state owner repo pullNumber draft",
    ],
  );
