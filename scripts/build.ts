import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { build } from "esbuild";

const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));

rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, [join(typescript, "bin/tsc"), "-p", "tsconfig.build.json"], {
  stdio: "inherit",
});
chmodSync("dist/cli/main.js", 0o755);

// One file for each program that Deno runs, so that its walls need to let only that file through.
await build({
  entryPoints: ["main", "launcher", "snapshot", "worker"]
    .map((name) => `src/guest/${name}.ts`)
    .filter(existsSync),
  outdir: "dist/guest",
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
});
cpSync("src/guest/python", "dist/guest/python", { recursive: true });
