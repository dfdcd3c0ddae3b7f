import { clip } from "../../platform/text.ts";
import type { Watcher } from "../../runs/lifecycle/attend.ts";
import type { HostLink } from "./host.ts";

/** Notifications in one second. A script can log far faster than a host can read. */
const MAX_RATE = 50;
const MESSAGE_CHARS = 2000;
/** Hosts that reset their timeout on progress get some even from a silent run. */
const HEARTBEAT_MS = 15_000;

/** Passes a run's logs, and its upstreams' progress, on to the host that waits for it. */
export function hostWatcher({ mcpReq }: HostLink, patienceMs: number): Watcher & { stop(): void } {
  const progressToken = mcpReq._meta?.progressToken;
  // Many calls share the host's one token, whose number may only rise, so it counts the notifications.
  let progress = 0;
  let second = { startMs: -Infinity, sent: 0 };

  const hasRoom = (): boolean => {
    if (performance.now() - second.startMs >= 1000) second = { startMs: performance.now(), sent: 0 };
    return ++second.sent <= MAX_RATE;
  };
  const report = (message: string): void => {
    if (progressToken === undefined) return;
    const params = { progressToken, progress: ++progress, message: clip(message, MESSAGE_CHARS) };
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  };
  const heartbeat =
    progressToken === undefined ? undefined : setInterval(() => report("Running"), HEARTBEAT_MS);

  return {
    signal: mcpReq.signal,
    patienceMs,
    onLog(level, message) {
      if (!hasRoom()) return;
      report(message);
      mcpReq.log(level, clip(message, MESSAGE_CHARS), "script").catch(() => {});
    },
    onProgress({ progress: done, total, message }) {
      const amount = total === undefined ? `${done}` : `${done}/${total}`;
      if (hasRoom()) report(message ? `${message} (${amount})` : amount);
    },
    stop: () => clearInterval(heartbeat),
  };
}
