// Builds codemode from its source. This file must run with Node alone.
import { execSync } from "node:child_process";
import { accessSync, constants, cpSync, existsSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const SOURCE = ["src", "scripts", "schemas", "package.json", "tsconfig.json", "tsconfig.build.json"];
/** During a global install, npm's own settings would make this one global too. */
const INSTALL =
  "npm install --global=false --location=project --prefix=. --include=dev --ignore-scripts --no-audit --no-fund";

/** @returns {void} */
export function buildHere() {
  // For a global install from git, npm leaves out the build's tools.
  if (!existsSync(join(ROOT, "node_modules/tsx"))) run(INSTALL, ROOT);
  run("npm run build", ROOT);
}

/**
 * Builds in a temporary folder, so that the build's tools do not stay in the installed package.
 * @returns {void}
 */
export function buildAside() {
  console.error(
    "codemode was installed without being built, so it is built now. That takes about a minute, once.",
  );
  const [folder, draft] = [mkdtempSync(join(tmpdir(), "codemode-build-")), join(ROOT, `dist.${process.pid}`)];
  try {
    accessSync(ROOT, constants.W_OK);
    for (const name of SOURCE) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
    run(`${INSTALL} && npm run build`, folder);
    cpSync(join(folder, "dist"), draft, { recursive: true });
    // Another first run may have finished meanwhile.
    if (!existsSync(join(ROOT, "dist/cli/main.js"))) renameSync(draft, join(ROOT, "dist"));
  } catch (error) {
    const advice = `Run \`codemode --version\` once as the owner of ${ROOT}, or install a tarball from \`npm pack\`.`;
    console.error(
      `codemode could not be built: ${error instanceof Error ? error.message : "unknown"}. ${advice}`,
    );
    process.exitCode = 1;
  } finally {
    for (const path of [folder, draft]) rmSync(path, { recursive: true, force: true });
  }
  if (process.exitCode) process.exit();
}

/**
 * Standard output may be a host's channel, so all that the command prints goes to standard error.
 * @param {string} command
 * @param {string} cwd
 * @returns {void}
 */
function run(command, cwd) {
  execSync(command, { cwd, stdio: ["ignore", process.stderr, process.stderr] });
}
