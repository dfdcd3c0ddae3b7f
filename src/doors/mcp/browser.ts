// The "openApprovals" setting. Only the door on standard input and output has this, since only its user is known to
// sit at the gateway's machine. The console is loaded and started by the first question that needs it.
import { FORWARDED_PREFIX } from "../../core/config.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { messageOf } from "../../platform/errors.ts";
import type { OpenQuestion } from "../../runs/approvals/questions.ts";
import type { Tabs } from "../console/tabs.ts";
import type { UsersBrowser } from "./host.ts";

interface Showing {
  hasFailed: boolean;
  /** Gives false if the browser could not be started. */
  result: Promise<boolean>;
}

export class LocalBrowser implements UsersBrowser, AsyncDisposable {
  readonly #gateway: Gateway;
  /** By the question's token, so that each is opened only once. */
  readonly #showings = new Map<string, Showing>();
  #tabs: Promise<Tabs> | undefined;

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
  }

  show(open: OpenQuestion): Promise<boolean> | undefined {
    const known = this.#showings.get(open.token);
    // A question that a reply has told of already may be open from another gateway.
    if (known || open.isAnnounced || !this.#gateway.settings.openApprovals) return known?.result;
    const opening = this.#open(open).catch((error: unknown) => {
      this.#gateway.log("warning", `The question could not be opened in a browser: ${messageOf(error)}`);
      return false;
    });
    const showing: Showing = {
      hasFailed: false,
      result: opening.then((isShown) => {
        showing.hasFailed = !isShown;
        return isShown;
      }),
    };
    this.#showings.set(open.token, showing);
    open.closed.addEventListener("abort", () => this.#showings.delete(open.token));
    return showing.result;
  }

  shows(open: OpenQuestion | undefined): boolean {
    return open !== undefined && this.#showings.get(open.token)?.hasFailed === false;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    (await this.#tabs?.catch(() => undefined))?.[Symbol.dispose]();
  }

  async #open(open: OpenQuestion): Promise<boolean> {
    const { hasDisplay } = await import("../../sources/auth/browser.ts");
    if (!hasDisplay(process)) return false;
    // The page finds the question in the store. A store in memory has it even where `codemode approve` cannot find it.
    if ((await open.posted) && this.#gateway.store.kind !== "memory") return false;
    this.#tabs ??= import("../console/tabs.ts").then(({ Tabs }) => Tabs.open(this.#gateway));
    await (await this.#tabs).show(open, browserEnvironment());
    return true;
  }
}

/** The variables that the host has forwarded for servers may be secrets, and only one of them is for the browser. */
function browserEnvironment(): NodeJS.ProcessEnv {
  const own = Object.entries(process.env).filter(([name]) => !name.startsWith(FORWARDED_PREFIX));
  return {
    XAUTHORITY: process.env[`${FORWARDED_PREFIX}XAUTHORITY`] || undefined,
    ...Object.fromEntries(own),
  };
}
