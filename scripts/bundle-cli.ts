import { chmodSync, readFileSync, rmSync } from "node:fs";
import { bundle, REQUIRE_BANNER } from "./bundle.ts";

/** What `serve` needs before its first answer. The adapter must share the server's classes. */
const BUNDLED = [
  "@modelcontextprotocol/server",
  "@modelcontextprotocol/node",
  "@hono/node-server",
  "hono",
  "chardet",
  "commander",
  "env-paths",
];

/** Node takes longer to find and link our two hundred modules than to run them. The library stays unbundled. */
export function bundleCli(): void {
  const { dependencies }: { dependencies: object } = JSON.parse(readFileSync("package.json", "utf8"));
  rmSync("dist/doors/cli", { recursive: true });
  bundle(
    {
      entryPoints: ["src/doors/cli/main.ts"],
      // Entries that `init` wrote into hosts' configs name this path, so it must not move.
      outdir: "dist/cli",
      format: "esm",
      splitting: true,
      external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
      // Names stay, for stack traces.
      minifyWhitespace: true,
      lineLimit: 200,
      banner: REQUIRE_BANNER,
    },
    "dist/cli/LICENSES",
  );
  chmodSync("dist/cli/main.js", 0o755);
}
