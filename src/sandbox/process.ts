import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { causedBy, CodemodeError } from "../core/errors.ts";
import { messageOf } from "../platform/errors.ts";
import { INTERRUPT_ID, UNNUMBERED_ID } from "../core/frames.ts";
import { DEFAULT_LIMITS, FIXED_LIMITS, MB } from "../core/limits.ts";
import type { GuestRequest, Sandbox, Script, ScriptEnd, Service, SessionSetup } from "../core/sandbox.ts";
import { localZone } from "./local-zone.ts";
import { Channel } from "./channel.ts";
import { type ConfinedDeno, deathOf } from "./confined-deno.ts";
import {
  type Frame,
  frameParser,
  type Message,
  paramsProblem,
  parseMessage,
  ProtocolError,
} from "./messages.ts";

const START_TIMEOUT_MS = 120_000;
const SAVE_TIMEOUT_MS = 3000;
/** An interrupt is repeated, since a script may catch it and go on. */
const INTERRUPT_REPEAT_MS = 150;
/** The levels of nesting that a message adds around a script's data. */
const ENVELOPE_DEPTH = 16;
/** A poll or a finalizer may send a few requests after its run has ended. They are refused. */
const MAX_STRAY_MESSAGES = 100;

interface Run {
  service: Service;
  resolve(end: ScriptEnd): void;
  reject(death: CodemodeError): void;
}

/** The gateway's side of one sandbox. It trusts nothing that the process sends. */
export class SandboxProcess implements Sandbox {
  readonly walls: Sandbox["walls"];
  readonly pid: number;
  /** Settles when the sandbox can take its first script, or has died before that. */
  readonly started: Promise<unknown>;
  death: CodemodeError | undefined;
  onVariables?: Sandbox["onVariables"];
  /** Called after every run. */
  onIdle?: () => void;

  readonly #deno: ConfinedDeno;
  readonly #channel: Channel;
  #setup?: SessionSetup & { zoneJson: string };
  #maxDepth = DEFAULT_LIMITS.maxNesting + ENVELOPE_DEPTH;
  /** The start counts as a run, with no service. */
  #run?: Run;
  /** The id of the sandbox's open `sandbox.next` request. The next script is sent as its reply. */
  #nextId = UNNUMBERED_ID;
  #strayMessages = 0;
  #alarm?: NodeJS.Timeout;
  /** While someone waits for the script to be idle. It is stale once the script has asked for something since. */
  #probe?: { waiters: (() => void)[]; isStale: boolean };

  /** The runs whose variables may still come. Each may be saved once. */
  #unsaved: NonNullable<Script["save"]>[] = [];
  #onSaved?: () => void;

  readonly #ownService: Service = {
    "sandbox.variables": ({ params, body }: GuestRequest<{ run: string; isWhole: boolean }>) => {
      const asked = this.#unsaved.find(({ run }) => run === params.run);
      if (!asked || body.length > asked.maxBytes + MB) return;
      this.#unsaved = this.#unsaved.slice(this.#unsaved.indexOf(asked) + 1);
      const variables = { run: asked.run, bytes: Uint8Array.prototype.slice.call(body) };
      // Their run must have been seen to end first.
      setImmediate(() => {
        this.onVariables?.(variables, params.isWhole);
        if (this.#unsaved.length === 0) this.#onSaved?.();
      });
    },
    "sandbox.poll": () => {},
    "sandbox.idle": () => (this.#probe?.isStale ? this.#sendProbe(this.#probe.waiters) : this.#endProbe()),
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
    const timeout = setTimeout(() => deno.kill(), START_TIMEOUT_MS);
    this.started = this.#beginRun({}).finally(() => {
      clearTimeout(timeout);
      deno.setBusy(false);
    });
    const parse = frameParser((frame) => this.#receive(frame));
    deno.stdout.on("data", (chunk: Buffer) => {
      try {
        if (!this.death) parse(chunk);
      } catch (error) {
        this.#endFor(error);
      }
    });
    void deno.exited.then((exit) => this.#die(deathOf(exit, memoryLimit)));
  }

  /** The set-up travels with the first script, which saves a round trip. */
  assign(setup: SessionSetup): void {
    this.#setup = { ...setup, zoneJson: JSON.stringify(localZone(setup.env.TZ ?? process.env.TZ)) };
    this.#maxDepth = setup.maxNesting + ENVELOPE_DEPTH;
  }

  async run(script: Script, service: Service, signal: AbortSignal): Promise<ScriptEnd> {
    if (this.death) throw this.death;
    if (this.#run) throw new Error("A sandbox serves one run at a time.");
    const ended = this.#beginRun(service);
    this.#channel.send(this.#nextId, { result: { script, setup: this.#setup } });
    this.#setup = undefined;
    if (script.save) this.#unsaved = [...this.#unsaved.slice(-1), script.save];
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

  untilIdle(): Promise<void> {
    return new Promise((resolve) => {
      if (!this.#run) resolve();
      else if (this.#probe) this.#probe.waiters.push(resolve);
      else this.#sendProbe([resolve]);
    });
  }

  async untilSaved(): Promise<void> {
    if (this.#unsaved.length === 0 || this.#run || this.death) return nextTurn();
    this.#deno.setBusy(true);
    const saved = new Promise<void>((resolve) => (this.#onSaved = resolve));
    await Promise.race([saved, this.#deno.exited, sleep(SAVE_TIMEOUT_MS, undefined, { ref: false })]);
  }

  async close(): Promise<void> {
    this.#die(new CodemodeError("sandbox", "The sandbox was closed."));
    await this.#deno.exited;
  }

  #beginRun(service: Service): Promise<ScriptEnd> {
    return new Promise((resolve, reject) => (this.#run = { service, resolve, reject }));
  }

  /** Python answers a probe when it has read all earlier frames, and is about to wait again. */
  #sendProbe(waiters: (() => void)[]): void {
    this.#probe = { waiters, isStale: false };
    this.#channel.send(UNNUMBERED_ID, { probe: true });
  }

  #endProbe(): void {
    for (const resolve of this.#probe?.waiters ?? []) resolve();
    this.#probe = undefined;
  }

  /** The time to stop is counted in repeats, so that a stall of the gateway does not shorten it. */
  #interrupt(): NodeJS.Timeout {
    let repeatsLeft = FIXED_LIMITS.interruptGraceMs / INTERRUPT_REPEAT_MS;
    this.#channel.send(INTERRUPT_ID, {});
    return setInterval(() => {
      if (--repeatsLeft > 0) return this.#channel.send(INTERRUPT_ID, {});
      this.#die(new CodemodeError("sandbox", "The script ignored an interrupt, so its sandbox was killed."));
    }, INTERRUPT_REPEAT_MS);
  }

  #receive(frame: Frame): void {
    if (this.death) return;
    const message = parseMessage(frame.header, this.#maxDepth);
    const run = this.#run;
    if (!run && ++this.#strayMessages > MAX_STRAY_MESSAGES)
      throw new ProtocolError("kept sending outside a run");
    if (run && message.method === "sandbox.next") return this.#finish(run, frame.id, message);
    if (this.#probe && !/^sandbox\.(idle|poll|alarm)$/.test(message.method)) this.#probe.isStale = true;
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
    this.#endProbe();
  }

  #endFor(violation: unknown): void {
    const what =
      violation instanceof ProtocolError ? violation.message : `sent a bad message (${messageOf(violation)})`;
    this.#die(causedBy(violation, "sandbox", `The sandbox ${what}, so it was ended.`));
  }

  /** Only the first cause is kept. */
  #die(cause: CodemodeError): void {
    if (this.death) return;
    this.death = cause;
    this.#deno.kill();
    const run = this.#run;
    this.#leaveRun();
    run?.reject(cause);
  }
}
