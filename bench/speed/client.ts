// A bare JSON-RPC client. It is the floor, and it drives every gateway too.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { LineReader } from "../../src/sources/mcp/lines.ts";

export interface Launch {
  command: string;
  args: string[];
  env?: Record<string, string>;
  cwd?: string;
}

interface Reply {
  id?: number;
  method?: string;
  result?: { content?: { text?: string }[]; isError?: boolean };
  error?: { message: string };
}

const REPLY_WITHIN_MS = 300_000;
const EXIT_WITHIN_MS = 3000;
/** These slow every Node's start, the floor's too, which would flatter the multiples. */
const PLAIN_ENV = { ...process.env, NODE_EXTRA_CA_CERTS: undefined, NODE_OPTIONS: undefined };

export class BareClient {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<unknown>;
  readonly #pending = new Map<number, (reply: Reply) => void>();
  #lastId = 0;
  #stderr = "";
  #lastReplyMs = performance.now();

  constructor({ command, args, env, cwd }: Launch) {
    const child = (this.#child = spawn(command, args, { cwd, env: { ...PLAIN_ENV, ...env } }));
    const lines = new LineReader(() => Infinity, { onLine: (line) => this.#receive(line), onOversized() {} });
    child.stdout.on("data", (chunk: Buffer) => lines.push(chunk));
    child.stderr.on("data", (chunk) => (this.#stderr = `${this.#stderr}${chunk}`.slice(-4000)));
    child.stdin.on("error", () => {});
    // One timer for all requests, so that none pays for its own.
    const watchdog = setInterval(() => {
      if (this.#pending.size > 0 && performance.now() - this.#lastReplyMs > REPLY_WITHIN_MS)
        this.#failAll(`no reply within ${REPLY_WITHIN_MS / 1000} s`);
    }, 1000);
    this.#closed = once(child, "exit")
      .catch((error: Error) => (this.#stderr += error.message))
      .then(() => {
        clearInterval(watchdog);
        this.#failAll(`exited: ${this.#stderr.trim().split("\n").at(-1)}`);
      });
  }

  get pid(): number {
    return this.#child.pid ?? 0;
  }

  async connect(): Promise<this> {
    const clientInfo = { name: "bench", version: "1.0.0" };
    await this.#request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    this.#send({ method: "notifications/initialized" });
    return this;
  }

  /** The text of the tool's result. */
  async call(name: string, args: object): Promise<string> {
    const { result, error } = await this.#request("tools/call", { name, arguments: args });
    const text = result?.content?.[0]?.text ?? "";
    if (error || result?.isError) throw new Error(error?.message ?? text);
    return text;
  }

  async close(): Promise<void> {
    this.#child.stdin.end();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      await Promise.race([this.#closed, sleep(EXIT_WITHIN_MS, undefined, { ref: false })]);
      this.#child.kill(signal);
    }
    await this.#closed;
  }

  #request(method: string, params: object): Promise<Reply> {
    if (this.#child.exitCode !== null) throw new Error(`exited: ${this.#stderr.trim().split("\n").at(-1)}`);
    const id = ++this.#lastId;
    if (this.#pending.size === 0) this.#lastReplyMs = performance.now();
    this.#send({ id, method, params });
    return new Promise((resolve) => this.#pending.set(id, resolve));
  }

  #send(message: object): void {
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  #receive(line: string): void {
    if (!line.startsWith("{")) return;
    const reply: Reply = JSON.parse(line);
    if (reply.id === undefined || reply.method) return;
    this.#pending.get(reply.id)?.(reply);
    this.#pending.delete(reply.id);
  }

  #failAll(message: string): void {
    for (const resolve of this.#pending.values()) resolve({ error: { message } });
    this.#pending.clear();
  }
}
