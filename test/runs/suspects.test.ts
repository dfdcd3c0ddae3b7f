import { expect, test } from "vitest";
import { failureIn } from "../../src/runs/dispatch/failure-signs.ts";

const inText = (text: string) => failureIn({ content: [{ type: "text", text }] });

test.each([
  "Database error: UNIQUE constraint failed",
  "Error: no such table",
  "ERROR",
  "[ERROR] disk full",
  "### Error\nTimeout",
  "❌ Failed to create the issue",
  "sqlite3.OperationalError: locked",
  "An error occurred while saving",
  "Error executing tool save: no",
  "Request failed with status code 500",
  "Could not connect",
  "404 Not Found",
  "Permission denied",
  "Traceback (most recent call last):",
  '{"error": "quota"}',
  '{"error": {"code": 7, "message": "quota"}}',
  '{"ok": false}',
  '{"success": false, "message": "no"}',
  '{"errors": [{"message": "no"}]}',
  '{"errors": true, "items": []}',
  '{"error": true, "message": "no"}',
  '{"errors": {"name": ["is blank"]}}',
  '{"errors": [null, "The second row is blank"]}',
  '{"error": {"code": 0, "message": "Division by zero"}}',
  '{"status": "fail", "data": {"title": "is required"}}',
  '{"status": "FAILED"}',
  '{"jsonrpc": "2.0", "id": 1, "error": {"code": -32000, "message": "no"}}',
])("%j looks like a failure", (text) => expect(inText(text)).toBeDefined());

test.each([
  "No errors found",
  "Fix error handling in the parser",
  "Error handling is described in chapter 3",
  "3 passed, 0 failed tests",
  "404",
  "Failed logins by day",
  '{"error": null, "rows": []}',
  '{"errors": [], "ok": true}',
  '{"error": {}}',
  '{"error": "0", "data": {}}',
  '{"error": "NONE"}',
  '{"error": false, "errors": {"name": []}}',
  '{"error": 0.02}',
  '{"error": {"code": "ok", "message": "", "log_id": "a1"}}',
  '{"id": 7, "status": "failed"}',
  '{"job": {"error": "old"}}',
  '[{"error": "a row of a log"}]',
  '{"error": ',
])("%j does not", (text) => expect(inText(text)).toBeUndefined());

test("structured content is looked at too", () => {
  expect(failureIn({ content: [], structuredContent: { error: "quota" } })).toBe("quota");
});

test.each([
  [{ state: "error" }, { id: 1, status: "error" }, false],
  [{ input: { error: "timeout" } }, { id: 1, error: "timeout" }, false],
  [{ success: false }, { id: 1, success: false }, false],
  [{ notify: false }, { id: 1, success: false }, true],
  [{ state: "error" }, { status: "error" }, true],
  [{ state: "error" }, { id: 1, status: "error", error: "It is locked" }, true],
])("after %j was sent, whether %j looks like a failure: %s", (sent, structuredContent, isFailure) => {
  expect(failureIn({ content: [], structuredContent }, { sent }) !== undefined).toBe(isFailure);
});
