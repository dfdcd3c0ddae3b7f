import { timerDelay } from "../../platform/timer.ts";

/** Workers that wait for a call. One is ended when it has waited too long, or is the oldest of too many. */
export interface Idle<Value> {
  /** Removes the oldest one that fits, and gives it. */
  take(fits: (value: Value) => boolean): Value | undefined;
  keep(value: Value, forMs: number): void;
  close(): Promise<void>;
}

export function idleWorkers<Value>(most: number, end: (value: Value) => Promise<void>): Idle<Value> {
  const timers = new Map<Value, NodeJS.Timeout>();
  let isClosed = false;
  const remove = (value: Value): Value => {
    clearTimeout(timers.get(value));
    timers.delete(value);
    return value;
  };
  return {
    take(fits) {
      const found = [...timers.keys()].find(fits);
      return found && remove(found);
    },
    keep(value, forMs) {
      timers.set(value, setTimeout(() => void end(remove(value)), timerDelay(forMs)).unref());
      const [oldest = value] = timers.keys();
      if (isClosed || timers.size > most) void end(remove(oldest));
    },
    async close() {
      isClosed = true;
      await Promise.all([...timers.keys()].map(remove).map(end));
    },
  };
}
