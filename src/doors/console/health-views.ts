// What the console's API says of how a server or an account stands.
import type { Health } from "../../core/health.ts";
import type { AccountView, SourceView } from "./views.ts";

export interface HealthView extends Omit<Health, "state"> {
  state: SourceView["state"];
  /** Which process made that use, where it need not have been the one that serves the page. */
  by?: string;
  /** A failure that another gateway has met, where the state is from a different use. */
  elsewhere?: Health;
  mayCheck?: boolean;
  /** Set where the viewer's own account was refused. */
  isOwnKeyRefused?: boolean;
}

export type SourceWithHealth = SourceView & HealthView;

export interface AccountWithUses extends AccountView {
  /** The last use that says something of the key. */
  key?: Health & { isToolError?: boolean };
  /** Set while the server itself is down. */
  outage?: Health;
}
