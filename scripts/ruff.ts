// Ruff's WebAssembly build has no command line. This is one: `lint`, `format` or `format --check`.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { type Diagnostic, PositionEncoding, Workspace } from "@astral-sh/ruff-wasm-nodejs";

const RULES = ["E", "F", "W", "B", "UP", "SIM", "C4", "PIE", "RET", "RUF"];

function ruffFor(file: string): Workspace {
  const isSource = file.startsWith("src/");
  const lint = {
    select: isSource ? [...RULES, "ANN"] : RULES,
    // Scripts use top-level await, and their servers are globals that the sandbox provides.
    ignore: isSource ? ["ANN401"] : ["F704", "F821", "B018"],
  };
  return new Workspace(
    { "line-length": 110, "target-version": isSource ? "py313" : "py311", lint },
    PositionEncoding.Utf16,
  );
}

function lint(file: string, source: string): string[] {
  const found: Diagnostic[] = ruffFor(file).check(source);
  return found.map(
    ({ start_location, code, message }) => `${file}:${start_location.row}: ${code} ${message}`,
  );
}

function format(file: string, source: string): string[] {
  const formatted = ruffFor(file).format(source);
  if (formatted === source) return [];
  if (process.argv.includes("--check")) return [`${file}: not formatted; run \`npm run format\``];
  writeFileSync(file, formatted);
  return [];
}

/** What a release wrote must keep its bytes. */
const PATHS = ["*.py", ":!test/fixtures/released"];
const files = execFileSync("git", ["ls-files", "-z", "-co", "--exclude-standard", ...PATHS], {
  encoding: "utf8",
})
  .split("\0")
  .filter(existsSync);
const action = process.argv[2] === "lint" ? lint : format;
const problems = files.flatMap((file) => action(file, readFileSync(file, "utf8")));

console.log([...problems, `ruff: ${files.length} files, ${problems.length} problems`].join("\n"));
process.exitCode = problems.length > 0 ? 1 : 0;
