import { expect, test } from "vitest";
import { failureIn } from "../../src/runs/dispatch/suspects.ts";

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
  '{"job": {"error": "old"}}',
  '[{"error": "a row of a log"}]',
  '{"error": ',
])("%j does not", (text) => expect(inText(text)).toBeUndefined());

test("structured content is looked at too", () => {
  expect(failureIn({ content: [], structuredContent: { error: "quota" } })).toBe("quota");
});
