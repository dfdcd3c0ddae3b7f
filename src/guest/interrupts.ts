import type { PyodideAPI } from "pyodide";
import { request, takeInterrupt } from "./pipe.ts";

const POLL_INTERVAL_MS = 40;
const SIGINT = 2;

/**
 * Running Python reads index 0 of the interrupt buffer every few dozen steps. Here that is a getter
 * which now and then asks the gateway, so that a busy script can be stopped without a second thread.
 */
export function watchForInterrupts(pyodide: PyodideAPI): void {
  let askedAtMs = Date.now();
  const buffer = {
    get 0(): number {
      // The wall clock can be set back, hence `abs`. The monotonic clock is too slow to read here.
      if (Math.abs(Date.now() - askedAtMs) >= POLL_INTERVAL_MS) {
        request("sandbox.poll", {});
        askedAtMs = Date.now();
      }
      return takeInterrupt() ? SIGINT : 0;
    },
    set 0(_cleared: number) {},
  };
  pyodide.setInterruptBuffer(buffer as unknown as Int32Array);
}
