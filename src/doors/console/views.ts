// What the console's API gives its page. Values are JSON text, since a browser would round large integers.

export type RunStatus = "running" | "parked" | "done" | "failed" | "unapproved" | "interrupted";

export interface SessionView {
  /** Left out for the single user. */
  name?: string;
  seesAllRuns: boolean;
}

export type SignInMethod = "link" | "token" | "oidc";

export interface WriteGroupView {
  tool: string;
  isDestructive: boolean;
  common: [name: string, value: string][];
  columns: string[];
  rows: {
    number: number;
    cells: string[];
    placeholders: string[];
    diffs: { title: string; lines: string[] }[];
  }[];
}

export interface FieldView {
  name: string;
  title: string;
  description?: string;
  type: "text" | "number" | "integer" | "boolean" | "choice" | "choices";
  choices: { value: string; title: string }[];
  isRequired: boolean;
  initial?: string | number | boolean;
}

export type AskedView =
  | { kind: "plan"; groups: WriteGroupView[] }
  | { kind: "call"; tool: string; arguments: [name: string, value: string][]; mayAllowForRun: boolean }
  | { kind: "form"; message: string; fields: FieldView[] }
  | { kind: "page"; message: string; url?: string };

export interface QuestionView {
  id: string;
  run: string;
  caller?: string;
  subject: string;
  expiresAt?: number;
  /** False where the viewer may only refuse, because someone else must approve. */
  mayAccept: boolean;
  asked: AskedView;
}

export interface RunLine {
  id: string;
  status: RunStatus;
  caller?: string;
  startedAt: number;
  firstLine: string;
}

export interface RunsView {
  runs: RunLine[];
  /** The `before` of the next page. */
  older?: number;
}

export interface CallLine {
  id: number;
  tool: string;
  isWrite: boolean;
  state: "proposed" | "approved" | "refused" | "skipped" | "sent" | "done" | "failed" | "unknown";
  arguments?: string;
  error?: string;
  atMs?: number;
  ms?: number;
}

export interface RunDetail extends RunLine {
  session: string;
  code: string;
  printed: string;
  value?: string;
  error?: string;
  notes: string[];
  /** The first try of this run, if this is a retry. */
  retries?: string;
  calls: CallLine[];
  /** How many calls there are, including those that `calls` leaves out. */
  callCount: number;
  mayCancel: boolean;
}

export interface ToolLine {
  name: string;
  summary: string;
  effect: "read" | "write" | "destructive";
  action: "allow" | "ask" | "deny";
  reason: string;
}

export interface SourceView {
  name: string;
  state: "idle" | "starting" | "ready" | "failed" | "not loaded" | "needs your account";
  reason?: string;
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
}
