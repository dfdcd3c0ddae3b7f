import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import { MB } from "../core/limits.ts";
import type { Walls } from "../core/sandbox.ts";
import { residentBytes } from "./resident-memory.ts";

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** Its last lines. */
  stderr: string;
  isOverMemory: boolean;
}

/** What Deno and Pyodide's code take, on top of `memoryLimit`. */
const RUNTIME_MB = 160;
const BUSY_WATCH_MS = process.platform === "linux" ? 100 : 1000;
const IDLE_WATCH_MS = 10_000;
const STDERR_CHARS = 32 * 1024;

/** A running process, which is killed when it outgrows its memory. */
export class ConfinedDeno {
  readonly pid: number;
  readonly walls: Walls;
  readonly stdin: Socket;
  readonly stdout: Socket;
  readonly exited: Promise<Exit>;

  readonly #child: ChildProcess;
  readonly #maxResidentBytes: number;
  readonly #busyWatch: NodeJS.Timeout;
  #isBusy = false;
  #isOverMemory = false;

  constructor(child: ChildProcess, memoryLimit: number, walls: Walls) {
    const [stdin, stdout, stderr] = child.stdio as unknown as [Socket, Socket, Socket];
    this.#child = child;
    this.#maxResidentBytes = (memoryLimit + RUNTIME_MB) * MB;
    this.pid = child.pid ?? 0;
    this.walls = walls;
    this.stdin = stdin;
    this.stdout = stdout;
    for (const handle of [child, stdin, stdout, stderr]) {
      // A broken pipe is the process ending, which `exited` reports.
      (handle as NodeJS.EventEmitter).on("error", () => {});
      handle.unref();
    }
    let lastLines = "";
    stderr
      .setEncoding("utf8")
      .on("data", (text: string) => (lastLines = (lastLines + text).slice(-STDERR_CHARS)));

    const idleWatch = setInterval(() => void this.#checkMemory(), IDLE_WATCH_MS).unref();
    this.#busyWatch = setTimeout(() => {
      if (!this.#isBusy) return;
      this.#busyWatch.refresh();
      void this.#checkMemory();
    }, BUSY_WATCH_MS).unref();
    this.exited = new Promise((resolve) => {
      child.on("close", (code, signal) => {
        this.#isBusy = false;
        clearInterval(idleWatch);
        this.#busyWatch.unref();
        resolve({ code, signal, stderr: lastLines, isOverMemory: this.#isOverMemory });
      });
    });
  }

  /** While it is busy its memory is watched closely, and it keeps Node running. */
  setBusy(isBusy: boolean): void {
    const isAlive = this.#child.exitCode === null && this.#child.signalCode === null;
    this.#isBusy = isBusy && isAlive;
    if (this.#isBusy) this.#busyWatch.ref().refresh();
    else this.#busyWatch.unref();
  }

  kill(): void {
    this.#child.kill("SIGKILL");
  }

  async #checkMemory(): Promise<void> {
    if ((await residentBytes(this.pid)) <= this.#maxResidentBytes) return;
    this.#isOverMemory = true;
    this.kill();
  }
}
