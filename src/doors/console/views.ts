// What the console's API gives its page. Values are JSON text, since a browser would round large integers.
import type { Health } from "../../core/health.ts";
import type { CallView, JobView, LineView } from "../present/views.ts";
import type { QuestionRecord } from "../../core/questions.ts";
import type { Tool } from "../../core/source.ts";
import type { InquiryView } from "./inquiry-views.ts";
import type { ReviewView } from "./review-views.ts";

export interface SessionView {
  /** Left out for the single user. */
  name?: string;
}

export type SignInMethod = "link" | "token" | "oidc";

export type AskedView =
  | ReviewView
  | InquiryView
  /** What a server asks another caller is theirs alone. */
  | { kind: "private" };

export interface QuestionHead extends Pick<
  QuestionRecord,
  "run" | "job" | "caller" | "subject" | "expiresAt"
> {
  id: string;
  /** False where the viewer only looks on, as an admin does. */
  mayAnswer: boolean;
  /** False also where the viewer may only refuse, because someone else must approve. */
  mayAccept: boolean;
  /** Whether the run is the viewer's own. */
  isOwn: boolean;
  /** The callers who may accept it. */
  acceptors: string[];
}

export type QuestionView = QuestionHead & { asked: AskedView };

export interface RunsView {
  runs: Omit<LineView, "code">[];
  /** The `before` of the next page. */
  older?: number;
  /** Whether the viewer may have other callers' runs in the list. */
  showsCallers: boolean;
}

export type CallLine = Omit<CallView, "arguments"> & { arguments?: string };

export type RunDetail = Omit<JobView, "calls"> & {
  calls: CallLine[];
  mayCancel: boolean;
  waiting: QuestionHead[];
};

export interface RuleLine {
  action: "allow" | "ask" | "deny";
  reason: string;
  /** The file that has the rule, or words such as "the flags". */
  source?: string;
}

export interface ToolLine extends Pick<Tool, "name" | "effect">, RuleLine {
  summary: string;
  /** The other rules that speak of the tool: those of other files, and those that test arguments. */
  otherRules?: RuleLine[];
}

export interface ProblemsView {
  /** Why the gateway still runs on an older config, and what it has taken from the newer one. */
  ofRefusedEdit: string[];
  others: string[];
}

export interface HealthView extends Omit<Health, "state"> {
  state: Health["state"] | "not loaded" | "needs your account";
  /** Which process made that use, where it need not have been the one that serves the page. */
  by?: string;
  /** Another gateway's last failure, where the state comes from a different use. */
  elsewhere?: Health;
  mayCheck?: boolean;
  /** Set where the viewer's own account was refused. */
  isOwnKeyRefused?: boolean;
}

export interface SourceView extends HealthView {
  name: string;
  /** How many tools match, including those that `tools` leaves out. */
  toolCount: number;
  tools: ToolLine[];
}

export interface AccountView {
  server: string;
  /** The values to enter. With none, the caller logs in by OAuth. */
  fields: string[];
  isConnected: boolean;
  connectedAt?: number;
  /** What is wrong with a stored value, beginning with its name. */
  fault?: string;
  /** The last use that says something of the key. */
  key?: Health & { isToolError?: boolean };
  /** Set while the server itself is down. */
  outage?: Health;
}
