import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { StubFiles } from "../catalog/stubs/index.ts";
import { CodemodeError } from "../core/errors.ts";
import { FIXED_LIMITS } from "../core/limits.ts";
import { packageRoot } from "../core/paths.ts";
import { LanguageServer } from "./language-server.ts";

/** Only the rules whose findings fail at run time. Style, `None` that may not occur and unknown imports pass. */
const RULES = [
  "reportArgumentType",
  "reportAssignmentType",
  "reportAttributeAccessIssue",
  "reportCallIssue",
  "reportGeneralTypeIssues",
  "reportIndexIssue",
  "reportOperatorIssue",
  "reportReturnType",
  "reportUndefinedVariable",
];

const CONFIG = {
  pythonVersion: "3.14",
  pythonPlatform: "Linux",
  typeCheckingMode: "off",
  enableTypeIgnoreComments: false,
  strictParameterNoneValue: false,
  ...Object.fromEntries(RULES.map((rule) => [rule, "error"])),
};

export interface Position {
  line: number;
  character: number;
}

export interface Diagnostic {
  range: { start: Position; end: Position };
  message: string;
  /** The rule. A syntax error has none. */
  code?: string;
  severity?: number;
}

/** Pyright's language server, as installed beside codemode. The working folder has no say in it. */
export function findPyright(from = import.meta.url): string {
  try {
    return createRequire(from).resolve("pyright/langserver.index.js");
  } catch {
    throw new CodemodeError(
      "config",
      `Type checking needs pyright, which is not installed. Install it beside codemode (${packageRoot}): ` +
        "`npm install -g pyright` for a global codemode, else `npm install pyright` in the project that has it.",
    );
  }
}

/** One pyright process, in a folder of its own that holds only our settings and stubs. */
export class Pyright {
  readonly #folder: string;
  readonly #server: LanguageServer;
  readonly #started: Promise<void>;
  readonly #stubPaths: string;
  /** What the server has been told is in each file. */
  readonly #texts = new Map<string, string>();
  #version = 0;

  constructor(stubs: StubFiles) {
    const program = findPyright();
    this.#folder = realpathSync(mkdtempSync(join(tmpdir(), "codemode-check-")));
    this.#stubPaths = [...stubs.keys()].join();
    this.#write("pyrightconfig.json", JSON.stringify(CONFIG));
    for (const [path, text] of stubs) this.#write(`typings/${path}`, text);
    this.#server = new LanguageServer(
      [`--max-old-space-size=${FIXED_LIMITS.typeCheckMemoryMb}`, program, "--stdio"],
      {
        cwd: this.#folder,
        // Pyright runs any `python` on its PATH to find packages. Here it finds none.
        env: { PATH: this.#folder, TMPDIR: this.#folder, LC_ALL: "en", ELECTRON_RUN_AS_NODE: "1" },
      },
    );
    this.#started = this.#initialize();
  }

  /** A running server notices a changed file at once, but a new or removed one only after a delay. */
  canServe(stubs: StubFiles): boolean {
    return this.#server.isRunning && [...stubs.keys()].join() === this.#stubPaths;
  }

  async diagnose(script: string, stubs: StubFiles): Promise<Diagnostic[]> {
    await this.#started;
    for (const [path, text] of stubs) this.#update(`typings/${path}`, text);
    this.#update("script.py", script);
    const report = await this.#server.request<{ items: Diagnostic[] }>("textDocument/diagnostic", {
      textDocument: { uri: this.#uri("script.py") },
    });
    return report.items.filter(({ severity }) => severity === 1);
  }

  async close(): Promise<void> {
    this.#server.kill("it was closed");
    await this.#server.ended;
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 3 });
  }

  async #initialize(): Promise<void> {
    await this.#server.request("initialize", {
      processId: process.pid,
      locale: "en",
      workspaceFolders: [{ uri: this.#uri(""), name: "script" }],
      capabilities: { textDocument: { diagnostic: { dynamicRegistration: true } } },
    });
    this.#server.notify("initialized", {});
    // It waits for this before it reads its settings.
    this.#server.notify("workspace/didChangeConfiguration", { settings: {} });
  }

  #update(path: string, text: string): void {
    const known = this.#texts.get(path);
    if (known === text) return;
    this.#texts.set(path, text);
    const textDocument = { uri: this.#uri(path), version: ++this.#version };
    if (known === undefined) {
      this.#server.notify("textDocument/didOpen", {
        textDocument: { ...textDocument, languageId: "python", text },
      });
    } else {
      this.#server.notify("textDocument/didChange", { textDocument, contentChanges: [{ text }] });
    }
  }

  #write(path: string, text: string): void {
    mkdirSync(dirname(join(this.#folder, path)), { recursive: true });
    writeFileSync(join(this.#folder, path), text);
  }

  #uri(path: string): string {
    return pathToFileURL(join(this.#folder, path)).href;
  }
}
