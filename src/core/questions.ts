// What a parked run asks, and how it was answered, as the store keeps them.
import { isObject, type JsonObject } from "../platform/json.ts";
import type { Stale } from "./plan.ts";
import type { Settings } from "./settings.ts";
import type { Answer, Question } from "./source.ts";

/** How an answer came. "approve" is `codemode approve`, and "flag" is `--yes` on a command that runs a script. */
export type Route = "host" | "console" | "approve" | "terminal" | "flag" | "library";

/** An approval names rows of the ledger, and is worded from those. */
export interface Approval {
  kind: "call" | "plan";
  calls: number[];
  /** Why further writes may follow these. */
  more?: string;
  /** Set where an approved plan has paused. `numbers` are those that the rows have in that plan. */
  stale?: Stale & { numbers: number[] };
  /** Set where `http.approvers` keeps the run's own caller from allowing it. */
  byOthers?: boolean;
  /** Set where it only takes the place of the host's own question. */
  isForHost?: boolean;
}

/** What let a named caller in: the team of gateways, and a digest of their token or their JWTs' provider. */
export interface AdmittedBy {
  team: string;
  credential: string;
}

export interface QuestionRecord {
  /** Proves that an answer is to this question. It is never shown to a script or a model. */
  token: string;
  run: string;
  job: string;
  caller: string | undefined;
  /** A gateway of that team which no longer takes this credential withdraws the question. */
  admittedBy?: AdmittedBy;
  /** What is at stake, in a few words. */
  subject: string;
  asks: Approval | { kind: "form"; question: Question };
  /** In milliseconds since 1970. */
  expiresAt?: number;
  /** Until this is set, someone who approves the run by its id alone may mean an earlier question. */
  isShown: boolean;
  /** How the asking gateway keeps its audit log, if it has one. Whoever answers adds the line. */
  audit?: Pick<Settings, "auditRetention" | "maxAuditSize">;
  given?: Given;
  /** Set once it has been withdrawn. An approval that was answered has `given` instead. */
  ending?: Ending;
}

/** How a question ended. What a form asked and what it was answered are not kept. */
export interface Ending extends Pick<Given, "by" | "route"> {
  /** "dropped" means that its script stopped waiting, and "closed" that its run ended. */
  how: "answered" | "declined" | "expired" | "dropped" | "closed";
  /** In milliseconds since 1970. */
  at: number;
}

/** An answer, with who gave it. Version 1 of the store did not record that. */
export interface Given {
  answer: Answer;
  by?: string;
  route?: Route;
  /** In milliseconds since 1970. */
  at?: number;
  /** Set where such calls need no approval from now on. */
  exception?: Exception;
}

export interface Exception {
  tool: string;
  /** A digest of where the tool's calls went when it was approved. */
  target: string;
  caller?: string;
  arguments: JsonObject;
  /** The arguments that may have any value. */
  any: string[];
}

/** Whether `http.approvers` keeps the run's own caller from allowing this. They may still refuse. */
export function isForOthers({ approval }: Question): boolean {
  return isObject(approval) && approval.byOthers === true;
}

/** Whether it only takes the place of the host's own question, and nobody has asked for a person's answer. */
export function isForHost({ approval }: Question): boolean {
  return isObject(approval) && approval.isForHost === true;
}
