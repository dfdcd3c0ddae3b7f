import { CodemodeError, messageOf } from "../core/errors.ts";
import { INTERRUPT_ID, UNNUMBERED_ID } from "../core/frames.ts";
import { DEFAULT_LIMITS, FIXED_LIMITS } from "../core/limits.ts";
import type {
  GuestRequest,
  Sandbox,
  Script,
  ScriptEnd,
  Service,
  SessionSetup,
  Walls,
} from "../core/sandbox.ts";
import { Channel } from "./channel.ts";
import type { ConfinedDeno } from "./confined-deno.ts";
import { deathOf } from "./death.ts";
import { type Frame, FrameParser, ProtocolError } from "./frame-parser.ts";
import { paramsProblem, type Message, parseMessage } from "./messages.ts";

/** A script may catch an interrupt and go on. */
const INTERRUPT_REPEAT_MS = 150;
/** Levels that a message has around the data in it. */
const ENVELOPE_DEPTH = 16;
/** A poll or a finalizer may slip in after the end of a run. It gets no service. */
const MAX_STRAY_MESSAGES = 100;

interface Run {
  service: Service;
  resolve(end: ScriptEnd): void;
  reject(death: CodemodeError): void;
}

/** The gateway's side of one sandbox. It trusts nothing that the process sends. */
export class SandboxProcess implements Sandbox {
  readonly walls: Walls;
  readonly pid: number;
  /** Settles when the sandbox can take its first script, or has died before that. */
  readonly started: Promise<unknown>;
  death: CodemodeError | undefined;
  /** Called after every run. */
  onIdle?: () => void;

  readonly #deno: ConfinedDeno;
  readonly #channel: Channel;
  #setup?: SessionSetup;
  #maxDepth = DEFAULT_LIMITS.maxNesting + ENVELOPE_DEPTH;
  /** The start counts as a run, with no service. */
  #run?: Run;
  /** The request that the next script answers. */
  #nextId = UNNUMBERED_ID;
  #strayMessages = 0;
  #alarm?: NodeJS.Timeout;

  readonly #ownService: Service = {
    "sandbox.poll": () => {},
    "sandbox.cancel": ({ params }: GuestRequest<{ id: number }>) => this.#channel.cancel(params.id),
    "sandbox.alarm": ({ params }: GuestRequest<{ ms: number }>) => {
      clearTimeout(this.#alarm);
      this.#alarm = setTimeout(() => this.#channel.send(UNNUMBERED_ID, {}), Math.ceil(params.ms)).unref();
    },
  };

  constructor(deno: ConfinedDeno, memoryLimit: number) {
    this.#deno = deno;
    this.walls = deno.walls;
    this.pid = deno.pid;
    this.#channel = new Channel(deno.stdin, (error) => this.#endFor(error));
    this.started = new Promise((resolve, reject) => (this.#run = { service: {}, resolve, reject }));
    const parser = new FrameParser((frame) => this.#receive(frame));
    deno.stdout.on("data", (chunk: Buffer) => {
      try {
        if (!this.death) parser.push(chunk);
      } catch (error) {
        this.#endFor(error);
      }
    });
    void deno.exited.then((exit) => this.#die(deathOf(exit, memoryLimit)));
  }

  /** The set-up travels with the first script, which saves a round trip. */
  assign(setup: SessionSetup): void {
    this.#setup = setup;
    this.#maxDepth = setup.maxNesting + ENVELOPE_DEPTH;
  }

  async run(script: Script, service: Service, signal: AbortSignal): Promise<ScriptEnd> {
    if (this.death) throw this.death;
    if (this.#run) throw new Error("A sandbox serves one run at a time.");
    const ended = new Promise<ScriptEnd>((resolve, reject) => (this.#run = { service, resolve, reject }));
    this.#channel.send(this.#nextId, { result: { script, setup: this.#setup } });
    this.#setup = undefined;
    this.#deno.setBusy(true);

    let interrupts: NodeJS.Timeout | undefined;
    const stop = (): void => void (interrupts = this.#interrupt());
    if (signal.aborted) stop();
    else signal.addEventListener("abort", stop);
    try {
      return await ended;
    } finally {
      signal.removeEventListener("abort", stop);
      clearInterval(interrupts);
      this.#deno.setBusy(false);
      this.onIdle?.();
    }
  }

  async close(): Promise<void> {
    this.#deno.setBusy(true);
    this.#die(new CodemodeError("sandbox", "The sandbox was closed."));
    await this.#deno.exited;
  }

  /** The grace is counted in repeats, so that a stalled gateway does not use it up. */
  #interrupt(): NodeJS.Timeout {
    let repeatsLeft = FIXED_LIMITS.interruptGraceMs / INTERRUPT_REPEAT_MS;
    this.#channel.send(INTERRUPT_ID, {});
    return setInterval(() => {
      if (--repeatsLeft > 0) this.#channel.send(INTERRUPT_ID, {});
      else
        this.#die(
          new CodemodeError("sandbox", "The script ignored an interrupt, so its sandbox was killed."),
        );
    }, INTERRUPT_REPEAT_MS);
  }

  #receive(frame: Frame): void {
    if (this.death) return;
    const message = parseMessage(frame.header, this.#maxDepth);
    const run = this.#run;
    if (!run && ++this.#strayMessages > MAX_STRAY_MESSAGES)
      throw new ProtocolError("kept sending outside a run");
    if (run && message.method === "sandbox.next") return this.#finish(run, frame.id, message);
    const handler = run?.service[message.method] ?? this.#ownService[message.method];
    this.#channel.serve(frame, message, handler);
  }

  #finish(run: Run, nextId: number, message: Message): void {
    if (paramsProblem(message)) throw new ProtocolError("sent a malformed end of its run");
    this.#nextId = nextId;
    this.#strayMessages = 0;
    this.#leaveRun();
    run.resolve((message.params.end as ScriptEnd | undefined) ?? { notes: [] });
  }

  #leaveRun(): void {
    this.#run = undefined;
    clearTimeout(this.#alarm);
    this.#channel.cancelAll();
  }

  #endFor(violation: unknown): void {
    const what =
      violation instanceof ProtocolError ? violation.message : `sent a bad message (${messageOf(violation)})`;
    this.#die(new CodemodeError("sandbox", `The sandbox ${what}, so it was ended.`));
  }

  /** The first cause wins. */
  #die(cause: CodemodeError): void {
    if (this.death) return;
    this.death = cause;
    this.#deno.kill();
    const run = this.#run;
    this.#leaveRun();
    run?.reject(cause);
  }
}
