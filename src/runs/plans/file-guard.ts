import type { Handler, Service } from "../../core/sandbox.ts";
import { mapValues } from "../../platform/json.ts";

/** The requests that neither look at a file nor change one. */
const LEAVES_FILES_ALONE = /^(?!fs\.)|^fs\.(close|flush|host_path)$/;

/** A script's use of a file waits for the collected writes that may read or change it, and for a stage that has files. */
export class FileGuard {
  /** Resolves when the stages with files have been asked about and sent. It is unset while there are none. */
  #stages: Promise<void> | undefined;
  #waiting = 0;

  get hasWaiting(): boolean {
    return this.#waiting > 0;
  }

  /** Call it for each stage that has files, in their order. */
  holdUntil(ended: Promise<void>): void {
    const stages = ended.then(() => {
      if (this.#stages === stages) this.#stages = undefined;
    });
    this.#stages = stages;
  }

  /** `onUse` may end a stage, which the use then waits for. */
  around(files: Service, onUse: () => void): Service {
    return mapValues(files, (handler, method): Handler => (request) => {
      if (!LEAVES_FILES_ALONE.test(method)) onUse();
      if (!this.#stages) return handler(request);
      this.#waiting++;
      return this.#stages.then(() => {
        this.#waiting--;
        return handler(request);
      });
    });
  }
}
