import { chmodSync, readFileSync, rmSync } from "node:fs";
import { bundle } from "./bundle.ts";

/** What `serve` needs before its first answer. The adapter must share the server's classes. */
const BUNDLED = ["@modelcontextprotocol/server", "@modelcontextprotocol/node", "commander", "env-paths"];

/** Node takes longer to find and link our two hundred modules than to run them. The library stays unbundled. */
export function bundleCli(): void {
  const { dependencies }: { dependencies: object } = JSON.parse(readFileSync("package.json", "utf8"));
  rmSync("dist/cli", { recursive: true });
  bundle(
    {
      entryPoints: ["src/cli/main.ts"],
      outdir: "dist/cli",
      format: "esm",
      splitting: true,
      external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
      // Names stay, for stack traces.
      minifyWhitespace: true,
      lineLimit: 200,
      // commander is CommonJS, and requires Node's own modules.
      banner: {
        js: 'import{createRequire as requireFrom}from"node:module";const require=requireFrom(import.meta.url);',
      },
    },
    "dist/cli/LICENSES",
  );
  chmodSync("dist/cli/main.js", 0o755);
}
