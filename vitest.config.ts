import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";

/** Suites that need more than Node and npm: each has a folder and a command of its own. */
const EXTRA_SUITES = [
  "agentdojo",
  "conformance",
  "console",
  "crashes",
  "hosts",
  "install",
  "interop",
  "packages",
  "replicas",
  "wine",
];

/** These start so many processes that `npm test` would pass its three minutes. `npm run test:long` has them. */
const LONG = [
  "catalog/{discovery/service,stubs}",
  "catalog/typecheck/{checker,commands}",
  "config/{doctor,entries,init,refused-edits,watch}",
  "docs/{samples,tutorial}",
  "doors/callers/{names,record,removal,running}",
  "doors/console/{single,team}",
  "doors/http/{access,callers,jwt,refused-edit,removals}",
  "doors/library/agents",
  "doors/mcp/{apps,exposed,instructions,open-approvals,tasks}",
  "doors/present/history",
  "e2e/{approvals,cli,default-plans,exact-json,forms,old-values,plans,repeats,restarts,saved-scripts,serve,skips,stages,shown-writes,streams,unusable-state}",
  "gateway/{apps,crowd,edits,random-edits,tracing}",
  "guest/python/{random-variables,slips}",
  "ledger/{accepted,released}",
  "runs/{argument-rules,files,flagged,host-answers,idle,job,sessions,takeover,true-results,variables}",
  "runs/plans/{diffs,masked-facts,placeholder-texts,placeholders,plans,random-scripts,skipped-results,skips,stages,summaries}",
  "runs/plans/stale/{checks,retries}",
  "runs/records/servers",
  "sandbox/{deaths,pool,snapshot}",
  "services/files/{changes-command,installed,interrupted,locks,overlay,python,sealed}",
  "services/packages/{service,standard-library}",
  "sources/accounts/{accounts,isolation,logins}",
  "sources/api/{descriptions,graphql,openapi,paginate,paginate-lists,paginate-writes,probe}",
  "sources/auth/{oauth,providers}",
  "sources/builtin/{llm/llm,workspace-tools}",
  "sources/entrypoints/{entrypoints,example,javascript,python,serve}",
  "sources/health/{accounts,own-processes,processes,states}",
  "sources/mcp/{ending,eras,http,odd-replies,start,stdio}",
  "sources/overrides",
  "sources/scripts/scripts",
  "validation/schemas",
].map((name) => `test/${name}.test.ts`);

function project(name: string, include: string[], exclude: string[] = []): TestProjectInlineConfiguration {
  // These limits only end a hung test. No test asserts on speed.
  const patience = { testTimeout: 120_000, hookTimeout: 120_000 };
  return { test: { ...patience, name, include, exclude, setupFiles: ["test/support/isolate.ts"] } };
}

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      project("default", ["test/**/*.test.ts"], ["test/suites/**", ...LONG]),
      project("long", LONG),
      ...EXTRA_SUITES.map((name) => project(name, [`test/suites/${name}/**/*.test.ts`])),
    ],
  },
});
