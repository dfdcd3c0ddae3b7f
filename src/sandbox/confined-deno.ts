import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import { CodemodeError, limitError } from "../core/errors.ts";
import { MB } from "../core/limits.ts";
import type { Walls } from "../core/sandbox.ts";
import { clip, formatNumber, printable } from "../platform/text.ts";
import { residentBytes } from "./resident-memory.ts";

interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** The last lines that the process wrote there. */
  stderr: string;
  isOverMemory: boolean;
}

/** What Deno and Pyodide's code take, on top of `memoryLimit`. */
const RUNTIME_MB = 160;
const BUSY_WATCH_MS = process.platform === "linux" ? 100 : 1000;
const IDLE_WATCH_MS = 10_000;
const STDERR_CHARS = 32 * 1024;
const OUT_OF_MEMORY = /out of memory|allocation failed|memory allocation of|MemoryError|Could not allocate/i;
const OUT_OF_STACK = /Maximum call stack size exceeded|stack overflow/i;
const DETAIL_CHARS = 300;

/**
 * A running process, which is killed when it outgrows its memory. It keeps Node running unless
 * `setBusy(false)` has marked it as idle, and always between a kill and its exit.
 */
export class ConfinedDeno {
  readonly pid: number;
  readonly walls: Walls;
  readonly stdin: Socket;
  readonly stdout: Socket;
  readonly exited: Promise<Exit>;

  readonly #child: ChildProcess;
  readonly #handles: (ChildProcess | Socket)[];
  readonly #busyWatch: NodeJS.Timeout;
  #isBusy = false;
  #isEnding = false;

  constructor(child: ChildProcess, memoryLimit: number, walls: Walls) {
    const [stdin, stdout, stderr] = child.stdio as unknown as [Socket, Socket, Socket];
    this.#child = child;
    this.#handles = [child, stdout, stderr];
    this.pid = child.pid ?? 0;
    this.walls = walls;
    this.stdin = stdin;
    this.stdout = stdout;
    // A broken pipe means that the process is ending, which `exited` reports.
    for (const handle of [stdin, ...this.#handles] as NodeJS.EventEmitter[]) handle.on("error", () => {});
    stdin.unref();
    let lastLines = "";
    stderr
      .setEncoding("utf8")
      .on("data", (text: string) => (lastLines = (lastLines + text).slice(-STDERR_CHARS)));

    let isOverMemory = false;
    const checkMemory = async (): Promise<void> => {
      if ((await residentBytes(this.pid)) <= (memoryLimit + RUNTIME_MB) * MB) return;
      isOverMemory = true;
      this.kill();
    };
    const idleWatch = setInterval(() => void checkMemory(), IDLE_WATCH_MS).unref();
    this.#busyWatch = setTimeout(() => {
      if (!this.#isBusy || this.#isEnding) return;
      this.#busyWatch.refresh();
      void checkMemory();
    }, BUSY_WATCH_MS).unref();
    this.exited = new Promise((resolve) => {
      child.on("close", (code, signal) => {
        this.#isEnding = true;
        clearInterval(idleWatch);
        resolve({ code, signal, stderr: lastLines, isOverMemory });
      });
    });
  }

  /** The memory of a busy process is checked far more often than that of an idle one. */
  setBusy(isBusy: boolean): void {
    if (this.#isEnding) return;
    this.#isBusy = isBusy;
    for (const handle of this.#handles) handle[isBusy ? "ref" : "unref"]();
    if (isBusy) this.#busyWatch.refresh();
  }

  kill(): void {
    this.setBusy(true);
    this.#isEnding = true;
    this.#child.kill("SIGKILL");
  }
}

/**
 * Says in a line why a sandbox ended by itself. V8 and Deno give no code for these crashes, only text on
 * stderr. A script can forge that text, so it chooses the wording and nothing else.
 */
export function deathOf({ code, signal, stderr, isOverMemory }: Exit, memoryLimit: number): CodemodeError {
  if (isOverMemory || OUT_OF_MEMORY.test(stderr)) {
    return limitError("memoryLimit", `The sandbox ran out of its ${formatNumber(memoryLimit)} MB of memory`);
  }
  if (OUT_OF_STACK.test(stderr)) {
    return new CodemodeError(
      "sandbox",
      "The sandbox crashed: recursion or nested data went too deep for its stack.",
    );
  }
  const how = signal ? `was ended by ${signal}` : `exited with status ${code}`;
  const lines = stderr.split("\n").filter((line) => /^\S/.test(line));
  const lastLine = lines.findLast((line) => line.startsWith("error: ")) ?? lines.at(-1);
  const detail = lastLine ? ` (${clip(printable(lastLine), DETAIL_CHARS)})` : "";
  return new CodemodeError("sandbox", `The sandbox ${how}${detail}.`);
}
