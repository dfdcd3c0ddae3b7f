import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import {
  createMessageConnection,
  type MessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import type { StubFiles } from "../stubs/index.ts";
import { causedBy } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { packageRoot } from "../../platform/paths.ts";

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

export interface Diagnostic {
  range: { start: { line: number; character: number } };
  message: string;
  /** The rule. A syntax error has none. */
  code?: string;
  severity?: number;
}

/** Pyright's language server, as installed beside codemode. A copy in the working folder is never used. */
export function findPyright(from = import.meta.url): string {
  try {
    return createRequire(from).resolve("pyright/langserver.index.js");
  } catch (cause) {
    throw causedBy(
      cause,
      "config",
      `Type checking needs pyright, which is not installed. Install it beside codemode (${packageRoot}): ` +
        "`npm install -g pyright` for a global codemode, else `npm install pyright` in the project that has it.",
    );
  }
}

/** One pyright process, in a folder of its own that holds only our settings and stubs. */
export class Pyright {
  readonly #folder: string;
  readonly #child: ChildProcess;
  readonly #server: MessageConnection;
  readonly #ended: Promise<void>;
  readonly #started: Promise<void>;
  readonly #stubPaths: string;
  /** What the server has been told is in each file. */
  readonly #texts = new Map<string, string>();
  #version = 0;
  /** Why the process is no longer running. */
  #death: string | undefined;

  constructor(stubs: StubFiles) {
    const program = findPyright();
    this.#folder = realpathSync(mkdtempSync(join(tmpdir(), "codemode-check-")));
    this.#stubPaths = [...stubs.keys()].join();
    this.#write("pyrightconfig.json", JSON.stringify(CONFIG));
    for (const [path, text] of stubs) this.#write(`typings/${path}`, text);
    const command = [`--max-old-space-size=${FIXED_LIMITS.typeCheckMemoryMb}`, program, "--stdio"];
    const child = spawn(process.execPath, command, {
      cwd: this.#folder,
      // Pyright runs any `python` on its PATH to find packages. Here it finds none.
      env: { PATH: this.#folder, TMPDIR: this.#folder, LC_ALL: "en", ELECTRON_RUN_AS_NODE: "1" },
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    });
    this.#child = child;
    const reader = new StreamMessageReader(child.stdout);
    // If pyright died in the middle of a message, this timer would repeat and keep Node running.
    reader.partialMessageTimeout = 0;
    this.#server = createMessageConnection(reader, new StreamMessageWriter(child.stdin));
    // The server's own requests only register things that we do not use.
    this.#server.onRequest(() => null);
    this.#server.listen();
    const end = (): void => this.#kill("its process ended");
    this.#ended = once(child, "close").then(end, end);
    this.#started = this.#timed(() => this.#initialize());
  }

  /** A running server notices a changed file at once, but a new or removed one only after a delay. */
  canServe(stubs: StubFiles): boolean {
    return !this.#death && [...stubs.keys()].join() === this.#stubPaths;
  }

  async diagnose(script: string, stubs: StubFiles): Promise<Diagnostic[]> {
    await this.#started;
    const report = await this.#timed(async () => {
      for (const [path, text] of stubs) await this.#update(`typings/${path}`, text);
      await this.#update("script.py", script);
      const textDocument = { uri: this.#uri("script.py") };
      return this.#server.sendRequest<{ items: Diagnostic[] }>("textDocument/diagnostic", { textDocument });
    });
    return report.items.filter(({ severity }) => severity === 1);
  }

  async close(): Promise<void> {
    this.#kill("it was closed");
    await this.#ended;
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 3 });
  }

  /** Pyright never finishes some scripts, so it is killed when an exchange takes too long. */
  async #timed<Result>(exchange: () => Promise<Result>): Promise<Result> {
    const { typeCheckMs } = FIXED_LIMITS;
    const timer = setTimeout(() => this.#kill(`it took over ${typeCheckMs / 1000} s`), typeCheckMs);
    try {
      return await exchange();
    } catch (cause) {
      const problem = `The type checker failed: ${this.#death ?? messageOf(cause)}.`;
      throw causedBy(cause, "sandbox", `${problem} Try again, or split the script.`);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Disposing of the connection rejects every request that is still open. */
  #kill(reason: string): void {
    this.#death ??= reason;
    this.#child.kill("SIGKILL");
    this.#server.dispose();
  }

  async #initialize(): Promise<void> {
    await this.#server.sendRequest("initialize", {
      processId: process.pid,
      locale: "en",
      workspaceFolders: [{ uri: this.#uri(""), name: "script" }],
      capabilities: { textDocument: { diagnostic: { dynamicRegistration: true } } },
    });
    await this.#server.sendNotification("initialized", {});
    // Pyright waits for this before it reads its settings.
    await this.#server.sendNotification("workspace/didChangeConfiguration", { settings: {} });
  }

  async #update(path: string, text: string): Promise<void> {
    const known = this.#texts.get(path);
    if (known === text) return;
    this.#texts.set(path, text);
    const textDocument = { uri: this.#uri(path), version: ++this.#version };
    if (known === undefined) {
      await this.#server.sendNotification("textDocument/didOpen", {
        textDocument: { ...textDocument, languageId: "python", text },
      });
    } else {
      await this.#server.sendNotification("textDocument/didChange", {
        textDocument,
        contentChanges: [{ text }],
      });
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
