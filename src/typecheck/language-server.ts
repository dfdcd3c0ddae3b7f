import { type ChildProcessByStdio, spawn } from "node:child_process";
import type { Readable, Writable } from "node:stream";
import { CodemodeError } from "../core/errors.ts";
import { FIXED_LIMITS } from "../core/limits.ts";

interface Message {
  id?: number;
  method?: string;
  result?: unknown;
  error?: { message: string };
}

/** The little of the Language Server Protocol that asking for diagnostics takes. */
export class LanguageServer {
  /** Resolves once the process is gone. */
  readonly ended: Promise<void>;
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #waiting = new Map<number, (reply: Message) => void>();
  #unread = Buffer.alloc(0);
  #lastId = 0;
  /** Why it is no longer running. */
  #death: string | undefined;

  constructor(nodeArguments: string[], options: { cwd: string; env: NodeJS.ProcessEnv }) {
    this.#child = spawn(process.execPath, nodeArguments, {
      ...options,
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    });
    this.#child.stdin.on("error", () => {});
    this.#child.stdout.on("data", (chunk: Buffer) => this.#read(chunk));
    this.ended = new Promise<unknown>((resolve) =>
      this.#child.on("close", resolve).on("error", resolve),
    ).then(() => {
      this.#death ??= "its process ended";
      for (const settle of this.#waiting.values()) settle({ error: { message: this.#death } });
    });
  }

  get isRunning(): boolean {
    return this.#death === undefined;
  }

  /** Some scripts would take a checker for ever, so one that is late is ended. */
  async request<Result>(method: string, params: object): Promise<Result> {
    const id = ++this.#lastId;
    const timer = setTimeout(
      () => this.kill(`it took over ${FIXED_LIMITS.typeCheckMs / 1000} s`),
      FIXED_LIMITS.typeCheckMs,
    );
    const { result, error } = await new Promise<Message>((resolve) => {
      if (this.#death) resolve({ error: { message: this.#death } });
      this.#waiting.set(id, resolve);
      this.#send({ id, method, params });
    });
    clearTimeout(timer);
    this.#waiting.delete(id);
    if (error)
      throw new CodemodeError(
        "sandbox",
        `The type checker failed: ${error.message}. Try again, or split the script.`,
      );
    return result as Result;
  }

  notify(method: string, params: object): void {
    this.#send({ method, params });
  }

  kill(reason: string): void {
    this.#death ??= reason;
    this.#child.kill("SIGKILL");
  }

  #send(message: object): void {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    this.#child.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  }

  #read(chunk: Buffer): void {
    this.#unread = Buffer.concat([this.#unread, chunk]);
    for (;;) {
      const header = /Content-Length: (\d+).*?\r\n\r\n/s.exec(this.#unread.toString("latin1", 0, 256));
      if (!header) return;
      const start = header.index + header[0].length;
      const end = start + Number(header[1]);
      if (this.#unread.length < end) return;
      const message: Message = JSON.parse(this.#unread.toString("utf8", start, end));
      this.#unread = this.#unread.subarray(end);
      if (message.id === undefined) continue;
      // The server's own requests only register things that we do not use.
      if (message.method) this.#send({ id: message.id, result: null });
      else this.#waiting.get(message.id)?.(message);
    }
  }
}
