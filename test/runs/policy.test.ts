import { expect, test } from "vitest";
import type { PolicyRules } from "../../src/core/settings.ts";
import type { Tool } from "../../src/core/source.ts";
import { Policy } from "../../src/runs/policy/policy.ts";

function judge(
  layers: Partial<PolicyRules>[],
  name: string,
  effect: Tool["effect"] = "write",
  readOnly = false,
) {
  const [, server, tool] = /^(.*?)\.(.*)$/.exec(name)!;
  const policy = new Policy(
    layers.map((rules) => ({ deny: [], ask: [], allow: [], ...rules })),
    readOnly,
  );
  return policy.judge({
    server: server!,
    name: tool!,
    description: "",
    inputSchema: {},
    effect,
    parallel: true,
  }).action;
}

test.each<[Partial<PolicyRules>, string, Tool["effect"], string]>([
  [{}, "crm.drop", "destructive", "allow"],
  [{ deny: ["crm.delete_*"] }, "crm.delete_row", "write", "deny"],
  [{ deny: ["crm.delete_*"] }, "crm.deleted", "read", "allow"],
  [{ deny: ["crm.delete_*"] }, "other.delete_row", "write", "allow"],
  [{ deny: ["crm"] }, "crm.find", "read", "deny"],
  [{ deny: ["*"] }, "crm.a/b.c", "read", "deny"],
  [{ deny: ["crm.{save,drop}"] }, "crm.drop", "write", "deny"],
  [{ deny: ["crm.[sg]et"] }, "crm.set", "write", "deny"],
  [{ deny: ["crm.[sg]et"] }, "crm.get", "read", "deny"],
  [{ deny: ["crm.[sg]et"] }, "crm.let", "read", "allow"],
  [{ deny: ["crm.*"] }, "crm.", "read", "deny"],
  [{ deny: ["*.*"] }, "crm.", "read", "deny"],
  [{ deny: ["crm.*"] }, "crm.../a", "read", "deny"],
  [{ deny: ["crm.**"] }, "crm.a/b", "read", "deny"],
  [{ allow: ["c+m.$a|b*"] }, "c+m.$a|bc", "read", "allow"],
  [{ allow: ["crm.a|b*"] }, "crm.a", "read", "deny"],
  [{ allow: ["crm.(a)+*"] }, "crm.aa", "read", "deny"],
  [{ deny: ["my (crm).*"] }, "my (crm).find", "read", "deny"],
  [{ deny: ["my_crm.note_add"] }, "my crm.note-add", "write", "deny"],
  [{ deny: ["my_crm.note_*"] }, "my crm.note-add", "write", "deny"],
  [{ deny: ["time_mcp.set_zone"] }, "time.setZone", "write", "deny"],
  [{ deny: ["crm.delete_*"] }, "crm.deleteRow", "write", "deny"],
  [{ deny: ["@write"] }, "crm.find", "read", "allow"],
  [{ deny: ["@write"] }, "crm.drop", "destructive", "deny"],
  [{ ask: ["@destructive"] }, "crm.save", "write", "allow"],
  [{ ask: ["@destructive"] }, "crm.drop", "destructive", "ask"],
  [{ deny: ["crm.drop"], ask: ["crm.drop"], allow: ["crm.drop"] }, "crm.drop", "write", "deny"],
  [{ ask: ["@write"], allow: ["crm.save"] }, "crm.save", "write", "allow"],
  [{ ask: ["@write"], allow: ["crm.save"] }, "crm.find", "read", "allow"],
  [{ ask: ["@write"], allow: ["crm.save"] }, "crm.drop", "write", "ask"],
  [{ ask: ["crm.delete_*"], allow: ["crm.*"] }, "crm.delete_row", "write", "ask"],
  [{ ask: ["my_crm.delete_*"], allow: ["my-crm.*"] }, "my-crm.delete_row", "write", "ask"],
  [{ ask: ["crm_mcp.drop"], allow: ["crm"] }, "crm.drop", "write", "ask"],
  [{ ask: ["*.delete_*"], allow: ["crm.*"] }, "crm.delete_row", "write", "ask"],
  [{ ask: ["*.delete_*"], allow: ["crm.delete_draft"] }, "crm.delete_draft", "write", "allow"],
  [{ ask: ["crm.set_*"], allow: ["crm.{set_a,set_b}"] }, "crm.set_a", "write", "allow"],
  [{ ask: ["crm"], allow: ["crm.find_*"] }, "crm.find_row", "read", "allow"],
  [{ ask: ["*"], allow: ["crm"] }, "crm.save", "write", "allow"],
  [{ ask: ["@write"], allow: ["crm.*"] }, "crm.save", "write", "allow"],
  [{ ask: ["@write"], allow: ["*.*"] }, "crm.save", "write", "ask"],
  [{ ask: ["@destructive"], allow: ["@write"] }, "crm.drop", "destructive", "ask"],
  [{ ask: ["crm.drop"], allow: ["@write"] }, "crm.drop", "write", "ask"],
  [{ allow: ["crm.find"] }, "crm.find", "read", "allow"],
  [{ allow: ["crm.find"] }, "crm.get", "read", "deny"],
])("%j on %s (%s): %s", (rules, name, effect, action) => {
  expect(judge([rules], name, effect)).toBe(action);
});

test("one file can tighten another's policy, and never loosen it", () => {
  const lenient = { ask: ["other.*"], allow: ["*"] };
  expect(judge([{ deny: ["crm.save"] }, lenient], "crm.save")).toBe("deny");
  expect(judge([lenient, { ask: ["@write"] }], "crm.save")).toBe("ask");
  expect(judge([{ ask: ["@write"] }, { deny: ["crm.*"] }], "crm.save")).toBe("deny");
});

test("read-only outranks an allow list", () => {
  expect(judge([{ allow: ["*"] }], "crm.save", "write", true)).toBe("deny");
  expect(judge([{ allow: ["*"] }], "crm.find", "read", true)).toBe("allow");
});
