import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";

/** Suites that need more than Node and npm: each has a folder and a command of its own. */
const EXTRA_SUITES = ["conformance", "install", "interop", "packages", "replicas"];

/** These start so many processes that `npm test` would pass its three minutes. `npm run test:long` has them. */
const LONG = [
  "audit/audit",
  "catalog/stubs",
  "config/{doctor,init,watch}",
  "docs/samples",
  "e2e/approvals",
  "execution/sessions",
  "files/{interrupted,overlay}",
  "http/{callers,jwt}",
  "llm/llm",
  "local/{entrypoints,javascript,python,serve,workspace-tools}",
  "packages/{service,standard-library}",
  "sandbox/{deaths,pool,snapshot}",
  "typecheck/{checker,commands}",
  "upstream/{ending,oauth}",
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
