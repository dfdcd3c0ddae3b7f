import { defineConfig } from "vitest/config";

// These limits only end a hung test. No test asserts on speed.
const patience = { testTimeout: 120_000, hookTimeout: 120_000 };

/** Suites that need more than Node and npm: each has a folder and a command of its own. */
const extraSuites = ["conformance", "install", "interop", "local", "packages", "replicas"];

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      {
        test: {
          ...patience,
          name: "default",
          include: ["test/**/*.test.ts"],
          exclude: extraSuites.map((name) => `test/suites/${name}/**`),
          setupFiles: ["test/support/isolate.ts"],
        },
      },
      ...extraSuites.map((name) => ({
        test: {
          ...patience,
          name,
          include: [`test/suites/${name}/**/*.test.ts`],
          setupFiles: ["test/support/isolate.ts"],
        },
      })),
    ],
  },
});
