import { expect, test } from "vitest";
import type { Call } from "../../../src/runs/decide/call.ts";
import { TouchedRecords } from "../../../src/runs/plans/reads/touched-records.ts";

const any = {};
const requiring = (properties: object, optional: object = {}) => ({
  type: "object",
  properties: { ...properties, ...optional },
  required: Object.keys(properties),
});
const inRepo = { owner: any, repo: any, index: any };
const SCHEMAS: Record<string, object> = {
  get: requiring({ id: any }),
  get_many: requiring({ id: { type: "array" } }),
  get_project: requiring({ id: any }),
  get_task: requiring({ id: any }),
  get_parent: requiring({ id: any }),
  list_tasks: requiring({}, { id: any }),
  update: requiring({ id: any }, { level_of_care: { enum: [1, 2, 3] } }),
  create: requiring({ title: any }),
  updateTask: requiring({ input: requiring({ id: any }, { title: any }) }),
  issueGetIssue: requiring(inRepo),
  issueEditIssue: requiring(inRepo),
  issueGetLabel: requiring({ owner: any, repo: any, id: any }),
  issueGetMilestone: requiring({ owner: any, repo: any, id: any }),
  repoDelete: requiring({ owner: any, repo: any }),
  issue_read: requiring({ how: { enum: ["get"] }, number: any }),
  issue_write: requiring({ how: { enum: ["update"] }, number: any }),
  get_note: requiring({}, { id: any }),
  update_note: requiring({}, { id: any, text: any }),
  add_comment: requiring({ taskId: any, text: any }),
  save_task: requiring({ task: { type: "object" } }),
  read_file: requiring({ path: any }),
  write_file: requiring({ path: any, content: any }),
  read_query: requiring({ query: any }),
  write_query: requiring({ query: any }),
  get_pair: requiring({ a: any, b: any }),
  set_pair: requiring({ a: any, b: any }),
};
const tools: any[] = Object.entries(SCHEMAS).map(([name, inputSchema]) => ({ name, inputSchema }));

type Written = [tool: string, args: object];
const callOf = ([name, args]: Written) =>
  ({
    tool: tools.find((tool) => tool.name === name),
    args,
    isOpen: (value) => value === "PLACEHOLDER",
  }) as Call;

function runsEarly(...calls: Written[]): boolean {
  const touched = new TouchedRecords();
  for (const write of calls.slice(0, -1)) touched.add(callOf(write), tools);
  return touched.leaveAlone(callOf(calls.at(-1)!));
}

const update = (args: object): Written => ["update", { id: 1, ...args }];
const task = (id: unknown): Written => ["get_task", { id }];
const edit = (args: object): Written => ["issueEditIssue", { owner: "o", repo: "r", index: 1, ...args }];
const issue = (index: number): Written => ["issueGetIssue", { owner: "o", repo: "r", index }];
const write = (path: string): Written => ["write_file", { path, content: "hi" }];
const read = (path: string): Written => ["read_file", { path }];

test.each<[string, ...Written[]]>([
  ["another id", update({}), update({ id: 3 }), task(2)],
  ["several other ids", update({}), ["get_many", { id: [2, 3] }]],
  ["schemas that require nothing", ["update_note", { id: 1, text: "a" }], ["get_note", { id: 2 }]],
  ["an id that the write names after its kind", ["add_comment", { taskId: 1, text: "a" }], task(2)],
  ["an id in a whole record", ["save_task", { task: { id: 1, title: "a" } }], task(2)],
  ["quantities", update({ price: 2, unitCount: "2", priority: 2, ratio: 2.5 }), task(2)],
  ["an enum", update({ level_of_care: 2 }), task(2)],
  ["a boolean", update({ done: true }), task("true")],
  ["the id of another resource", update({ project_id: 2 }), task(2)],
  ["labels and a milestone", edit({ labels: [2], milestone: { id: 2 } }), issue(2)],
  ["an id in a mutation's input", ["updateTask", { input: { id: 1 } }], task(2)],
  ["a file beside the written one", write("/d/a/b.txt"), read("/d/a/c.txt")],
  ["a file whose name starts alike", write("a/b"), read("a/b c")],
  ["one new value of two", ["set_pair", { a: 1, b: 2 }], ["get_pair", { a: 1, b: 3 }]],
])("a read runs early with %s", (_, ...calls) => expect(runsEarly(...calls)).toBe(true));

test.each<[string, ...Written[]]>([
  ["the same id", update({}), update({ id: 3 }), task(1)],
  ["the same id, which no schema requires", ["update_note", { id: 1 }], ["get_note", { id: 1 }]],
  ["a write that leaves its optional id out", ["update_note", { text: "a" }], ["get_note", { id: 2 }]],
  ["the same id under another name", ["add_comment", { taskId: 1, text: "a" }], task(1)],
  ["the id of another kind", ["add_comment", { taskId: 1, text: "a" }], ["get_project", { id: 2 }]],
  ["the same id in a whole record", ["save_task", { task: { id: 1 } }], task(1)],
  ["one written id among several", update({}), ["get_many", { id: [2, 1] }]],
  ["the id as text", update({ id: 2 }), task("02")],
  ["a long id as text", update({ id: 9007199254740993n }), task("9007199254740993")],
  ["another case", update({ id: "Straße" }), task("STRASSE")],
  ["another Unicode form", update({ id: "\u00e9" }), task("e\u0301")],
  [
    "a UUID without dashes",
    update({ id: "0a1b2c3d-0000-4000-8000-0123456789ab" }),
    task("0A1B2C3D0000400080000123456789AB"),
  ],
  ["a placeholder for the id", update({ id: "PLACEHOLDER" }), task(2)],
  ["a write with no id", update({}), ["create", { title: "x" }], task(2)],
  ["an id that the read does not require", update({}), ["list_tasks", { id: 2 }]],
  ["the id in another argument", update({ to: 2 }), task(2)],
  ["the id deep in an argument", update({ links: [{ other: { id: 2 } }] }), task(2)],
  ["the id as a dict's key", update({ moves: { 2: "up" } }), task(2)],
  ["the id in a list that is text", update({ also: "4, 2" }), task(2)],
  ["a relation that a tool is named after", update({ parent_id: 2 }), task(2)],
  ["a resource that has no tools", update({ epic: 2 }), task(2)],
  ["the id of the resource that is read", update({ project_id: 2 }), ["get_project", { id: 2 }]],
  ["a tool that may read any resource", update({ project_id: 2 }), ["get", { id: 2 }]],
  ["a write to the whole repository", ["repoDelete", { owner: "o", repo: "r" }], issue(2)],
  [
    "only an enum that differs",
    ["issue_write", { how: "update", number: 1 }],
    ["issue_read", { how: "get", number: 1 }],
  ],
  ["two queries", ["write_query", { query: "VACUUM" }], ["read_query", { query: "TABLES" }]],
  ["the parent folder", write("a/b.txt"), read("a/")],
  ["the current folder", write("a/b.txt"), read("./")],
  ["a file under the written folder", write("a"), read("a/b/c.txt")],
  ["the path in other words", write("a/b.txt"), read(".\\x\\..\\a\\B.txt")],
  ["a path from another root", write("/home/a/b.txt"), read("a")],
  ["a pattern in the read", write("b.txt"), read("*.txt")],
  ["a pattern in the write", write("*.txt"), read("b.txt")],
  ["swapped values", ["set_pair", { a: 2, b: 1 }], ["get_pair", { a: 1, b: 2 }]],
])("a read waits with %s", (_, ...calls) => expect(runsEarly(...calls)).toBe(false));
