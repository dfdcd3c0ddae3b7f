import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { buildSnapshot } from "./build-snapshot.ts";
import { buildZones } from "./build-zones.ts";
import { bundle, REQUIRE_BANNER } from "./bundle.ts";
import { bundleCli } from "./bundle-cli.ts";
import { compileSchemas } from "./compile-schemas.ts";

const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));

rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, [join(typescript, "bin/tsc"), "-p", "tsconfig.build.json"], {
  stdio: "inherit",
});
bundleCli();
compileSchemas();
buildZones("dist/tzdata.zip");

// Each of these re-exports a library that users then need not install.
for (const name of ["doors/http/prometheus", "gateway/tracing/opentelemetry", "ledger/sql/kysely"]) {
  const outfile = `dist/${name}.js`;
  bundle(
    { entryPoints: [`src/${name}.ts`], outfile, format: "esm", minify: true, banner: REQUIRE_BANNER },
    `${outfile}.LICENSE`,
  );
}

bundle(
  {
    entryPoints: ["src/doors/console/page/main.tsx"],
    outdir: "dist/console",
    format: "esm",
    minify: true,
    platform: "browser",
    target: "es2022",
  },
  "dist/console/LICENSES",
);
for (const file of ["index.html", "icon.svg"])
  cpSync(`src/doors/console/page/${file}`, `dist/console/${file}`);

// One file for each program that Deno runs, so that its walls need to let only that file through.
await build({
  entryPoints: ["main", "launcher", "probe", "snapshot", "worker"].map((name) => `src/guest/${name}.ts`),
  outdir: "dist/guest",
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
});
for (const path of ["guest/python", "catalog/stubs/python", "sandbox/seatbelt.sb", "platform/reaper.sh"]) {
  cpSync(`src/${path}`, `dist/${path}`, {
    recursive: true,
    filter: (name) => !name.endsWith("__pycache__"),
  });
}

// All that goes into a snapshot is hashed here, so that no start has to read it to find its snapshot.
const pythonFiles = readdirSync("dist/guest/python", { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".py"))
  .map((name) => `python/${name}`);
const fingerprint = createHash("sha256");
for (const file of ["snapshot.js", ...pythonFiles.toSorted()]) {
  fingerprint.update(file).update(readFileSync(`dist/guest/${file}`));
}
writeFileSync("dist/guest/fingerprint", fingerprint.digest("hex"));
await buildSnapshot();
