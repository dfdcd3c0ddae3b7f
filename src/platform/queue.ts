/** Gives a place back. Calling it again does nothing. */
export type Release = () => void;

/** A number of places. One owner's waiters go in order, and owners take turns, so none starves another. */
class Lane {
  #taken = 0;
  readonly #waiting = new Map<unknown, Set<() => void>>();
  readonly #places: () => number;

  constructor(places: () => number) {
    this.#places = places;
  }

  enter(owner: unknown, signal: AbortSignal): Release | Promise<Release> {
    if (this.#taken < this.#places() && this.#waiting.size === 0) return this.#take();
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const line = this.#waiting.get(owner) ?? new Set();
      const admit = (): void => {
        signal.removeEventListener("abort", leave);
        resolve(this.#take());
      };
      const leave = (): void => {
        line.delete(admit);
        if (line.size === 0) this.#waiting.delete(owner);
        reject(signal.reason);
      };
      this.#waiting.set(owner, line.add(admit));
      signal.addEventListener("abort", leave, { once: true });
    });
  }

  #take(): Release {
    let isHeld = true;
    this.#taken++;
    return () => {
      if (!isHeld) return;
      isHeld = false;
      this.#taken--;
      this.#admitWaiters();
    };
  }

  #admitWaiters(): void {
    for (const [owner, line] of this.#waiting) {
      if (this.#taken >= this.#places()) return;
      const [admit] = line;
      if (admit) line.delete(admit);
      // Moves the owner to the back.
      this.#waiting.delete(owner);
      if (line.size > 0) this.#waiting.set(owner, line);
      admit?.();
    }
  }
}

/** The calls in flight to one server: at most `cap()`, and only one of those that may not overlap. */
export class ServerQueue {
  readonly #serial = new Lane(() => 1);
  readonly #all: Lane;

  constructor(cap: () => number) {
    this.#all = new Lane(cap);
  }

  /** Takes its place in line before it returns, so calls are sent in the order in which they enter. */
  enter(parallel: boolean, owner: unknown, signal: AbortSignal): Release | Promise<Release> {
    if (parallel) return this.#all.enter(owner, signal);
    return Promise.resolve(this.#serial.enter(owner, signal)).then(async (leaveSerial) => {
      try {
        const leaveAll = await this.#all.enter(owner, signal);
        return () => [leaveAll, leaveSerial].forEach((leave) => leave());
      } catch (error) {
        leaveSerial();
        throw error;
      }
    });
  }
}

export interface Turn {
  /** Resolves when every earlier turn has been passed. */
  ready: Promise<unknown> | undefined;
  pass: Release;
}

/** Keeps one run's calls to a server in program order, however long each takes to be checked or approved. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>();

  take(server: string): Turn {
    const ready = this.#last.get(server);
    let pass: Release = () => {};
    const passed = new Promise<void>((resolve) => (pass = resolve));
    this.#last.set(server, ready ? ready.then(() => passed) : passed);
    return { ready, pass };
  }
}
