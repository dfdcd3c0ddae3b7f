// Shows a single user's questions in their browser, for a host that cannot ask. Whoever has the link can approve writes,
// so it goes to the browser and nowhere else: into no reply, log or file. A job gets one tab, which shows its later
// questions too.
import { once } from "node:events";
import { homedir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Gateway } from "../../gateway/gateway.ts";
import { sha256 } from "../../platform/digest.ts";
import type { OpenQuestion } from "../../runs/approvals/questions.ts";
import { startBrowser } from "../../sources/auth/browser.ts";
import type { Visits } from "./api.ts";
import { listenLocally, type LocalConsole } from "./server.ts";

/** A page in the background looks for questions every ten seconds. */
const OPEN_PAGE_WAIT_MS = 15_000;
/** How long to wait after a page has said that it closes. If it was only reloaded, it looks for questions at once. */
const CLOSED_PAGE_WAIT_MS = 2000;
const POLL_MS = 100;
const REMEMBERED_JOBS = 256;

export class Tabs implements Disposable {
  readonly #console: LocalConsole;
  readonly #visits: Visits;
  /** The page's id for each job's latest question. */
  readonly #latest = new Map<string, string>();

  private constructor(local: LocalConsole, visits: Visits) {
    this.#console = local;
    this.#visits = visits;
  }

  static async open(gateway: Gateway): Promise<Tabs> {
    const visits: Visits = new Set();
    const local = await listenLocally(gateway, [gateway.store], 0, visits);
    local.server.unref();
    return new Tabs(local, visits);
  }

  /** Rejects if the browser could not be started. It may stay pending for as long as the browser runs. */
  async show(open: OpenQuestion, env: NodeJS.ProcessEnv): Promise<void> {
    const id = sha256(open.token);
    const earlier = this.#latest.get(open.job);
    this.#remember(open.job, id);
    if (earlier !== undefined) await this.#waitForPage(id, earlier, open.closed);
    if (this.#visits.has(id) || open.closed.aborted) return;

    const { signIns, url } = this.#console;
    const link = new URL(signIns.briefLink(url, open.job));
    // In the project's folder, a program's bare name could lead to a file that came with a clone.
    const browser = startBrowser(link, { env, cwd: homedir() });
    if (!browser) throw new Error("there is no display");
    const [status, signal] = await once(browser, "exit");
    if (status !== 0 && !this.#visits.has(id)) throw new Error(`its program ended with ${status ?? signal}`);
  }

  [Symbol.dispose](): void {
    this.#console.server.close().closeAllConnections();
  }

  /** Gives the tab that showed the job's `earlier` question the time to fetch this one. */
  async #waitForPage(id: string, earlier: string, closed: AbortSignal): Promise<void> {
    const startMs = performance.now();
    const limitMs = (): number => (this.#visits.has(earlier) ? OPEN_PAGE_WAIT_MS : CLOSED_PAGE_WAIT_MS);
    while (!this.#visits.has(id) && !closed.aborted && performance.now() - startMs < limitMs())
      await sleep(POLL_MS, undefined, { ref: false });
    this.#visits.delete(earlier);
  }

  #remember(job: string, id: string): void {
    this.#latest.delete(job);
    this.#latest.set(job, id);
    const [oldest] = this.#latest.keys();
    if (this.#latest.size > REMEMBERED_JOBS) this.#latest.delete(oldest!);
  }
}
