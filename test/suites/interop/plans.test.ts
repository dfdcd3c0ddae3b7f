// A job that labels, retitles or closes each of 150 issues of a real Gitea, under a plan, from a real client.
import { expect, test } from "vitest";
import { codemode } from "../../support/cli.ts";
import { startHost } from "../../support/host.ts";
import { startGitea } from "./gitea.ts";

const gitea = await startGitea();
const token = gitea.addUser("owner");
const NUMBERS = Array.from({ length: 150 }, (_, at) => at + 1);
const BODIES = ["It crashes.", "A question.", "A duplicate."];

async function rest(method: string, path: string, body?: object): Promise<any> {
  const headers = { authorization: `token ${token}`, "content-type": "application/json" };
  const response = await fetch(`${gitea.entry.baseUrl}${path}`, {
    method,
    headers,
    body: JSON.stringify(body),
  });
  expect(response.ok, path).toBe(true);
  return response.json();
}

/** In the second repository, an issue's `id` is not its `number`. */
async function fill(repo: string): Promise<void> {
  await rest("POST", "/user/repos", { name: repo });
  await rest("POST", `/repos/owner/${repo}/labels`, { name: "bug", color: "#aa0000" });
  const { id: milestone } = await rest("POST", `/repos/owner/${repo}/milestones`, { title: "Spring" });
  for (const n of NUMBERS)
    await rest("POST", `/repos/owner/${repo}/issues`, { title: `Task ${n}`, body: BODIES[n % 3], milestone });
}

async function issuesOf(repo: string) {
  const pageOf = (page: number) => rest("GET", `/repos/owner/${repo}/issues?state=all&limit=50&page=${page}`);
  return (await Promise.all([1, 2, 3].map(pageOf)))
    .flat()
    .toSorted((a, b) => a.number - b.number)
    .map(({ title, state, labels }) => ({ title, state, labels: labels.map(({ name }: any) => name) }));
}

let onQuestion: (params: any) => any;
const apis = { gitea: { ...gitea.entry, headers: { Authorization: "token ${GITEA_TOKEN}" } } };
const host = await startHost({
  config: { codemode: { apis } },
  env: { GITEA_TOKEN: token },
  elicit: (params) => onQuestion(params),
});

/** On a slow machine, one reply's time may not be enough. */
async function planned(code: string) {
  let reply = await host.execute({ code, plan: true, timeout: 100 });
  while (reply.text.includes("Still running")) reply = await host.execute({ resume: reply.resume });
  return reply;
}

test.each([
  ["a paged loop", "paged", "async for i in codemode.paginate(gitea.issueListIssues, **at):"],
  ["a read of each", "each", "for n in range(1, 151):\n    i = await gitea.issueGetIssue(**at, index=n)"],
])("%s takes one prompt, and shows every title and old value", async (_, repo, loop) => {
  await fill(repo);
  const code = `at = {"owner": "owner", "repo": "${repo}"}
[bug] = await gitea.issueListLabels(**at)
${loop}
    if "crashes" in i.body: await gitea.issueAddLabel(**at, index=i.number, labels=[bug.id])
    elif "question" in i.body: await gitea.issueEditIssue(**at, index=i.number, title=f"Question: {i.title}")
    else: await gitea.issueEditIssue(**at, index=i.number, state="closed")`;
  const shown: any[] = [];
  onQuestion = async ({ message }) => {
    const run = /codemode approve (r\w+)/.exec(message)![1]!;
    shown.push(
      JSON.parse((await codemode(["approve", run, "--json"], { cwd: host.folder })).stdout).question,
    );
    return { action: "accept", content: { decision: "once" } };
  };
  const { text, isError } = await planned(code);
  expect(isError, text).toBe(false);

  expect(shown).toHaveLength(1);
  expect(shown[0].more).toBeUndefined();
  const rows = shown[0].approval.plan
    .map(({ arguments: { index }, label, before }: any) => ({ index, label, before }))
    .toSorted((a: any, b: any) => a.index - b.index);
  const oldValues = (n: number) => [undefined, { title: `Task ${n}` }, { state: "open" }][n % 3];
  expect(rows).toEqual(NUMBERS.map((n) => ({ index: n, label: `Task ${n}`, before: oldValues(n) })));
  expect(await issuesOf(repo)).toEqual(
    NUMBERS.map((n) => ({
      title: n % 3 === 1 ? `Question: Task ${n}` : `Task ${n}`,
      state: n % 3 === 2 ? "closed" : "open",
      labels: n % 3 === 0 ? ["bug"] : [],
    })),
  );
});

test("an issue that someone edits while the plan waits is not overwritten", async () => {
  const messages: string[] = [];
  onQuestion = async ({ message }) => {
    if (messages.push(message) > 1) return { action: "accept", content: { decision: "skip" } };
    await rest("PATCH", "/repos/owner/each/issues/6", { title: "Mine now" });
    return { action: "accept", content: { decision: "once", skip: "1", reason: "Leave the first." } };
  };
  const code = `for n in (3, 6, 9):
    i = await gitea.issueGetIssue(owner="owner", repo="each", index=n)
    await gitea.issueEditIssue(owner="owner", repo="each", index=n, title=i.title.upper())`;
  const { text } = await planned(code);
  expect(messages).toEqual([expect.stringContaining("3 writes"), expect.stringContaining("Mine now")]);
  expect(text).toContain("Leave the first.");
  const issues = await issuesOf("each");
  expect([3, 6, 9].map((n) => issues[n - 1]!.title)).toEqual(["Task 3", "Mine now", "TASK 9"]);
});
