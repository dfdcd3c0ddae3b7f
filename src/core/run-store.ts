import { CodemodeError } from "./errors.ts";
import type { CallRecord, QuestionRecord, RunRecord, RunStatus } from "./records.ts";
import type { Answer } from "./source.ts";

/** A gateway that has not saved a run for this long has lost it. */
export const LEASE_MS = 10_000;
/** How often a gateway saves each run that it holds. */
export const RENEW_MS = LEASE_MS / 5;

/** "durably" survives a power cut. "soon" returns at once, and is written within a moment. */
export type Urgency = "durably" | "now" | "soon";

export interface RunStore {
  /** What only a store that outlives the gateway can do. */
  readonly lasting?: LastingStore;
  readonly vault: Vault;
  /**
   * Stores the run as it is now, with the calls that are new or have changed. Rejects with a "resume" error if its
   * journal already has another run as this attempt, or if this gateway has lost the run.
   */
  save(run: RunRecord, calls: readonly CallRecord[], urgency?: Urgency): Promise<void>;
  /** The last attempt in the journal of run `id`. Another caller's id finds nothing. */
  latestTry(caller: string | undefined, id: string): Promise<RunRecord | undefined>;
  /** In order of id. */
  calls(journal: string): Promise<CallRecord[]>;
  /** Of all callers unless the filter names one, the newest first. */
  list(filter: RunFilter): Promise<RunRecord[]>;
  /** Makes a question answerable from outside its run. `onAnswer` hears the answer, until it is withdrawn. */
  post(question: QuestionRecord, onAnswer: (answer: Answer) => void): Promise<void>;
  /** With `isLeftOpen`, a lasting store keeps the question for the run's next try. */
  withdraw(question: QuestionRecord, isLeftOpen?: boolean): Promise<void>;
  /** The questions that wait for an answer. */
  questions(): Promise<QuestionRecord[]>;
  /** Gives false if the question no longer waits. */
  answer(question: QuestionRecord, answer: Answer): Promise<boolean>;
  /** The gateway has not seen this caller for a long time. A store that has no retention of its own drops their runs. */
  forget?(caller: string): void;
  /** What keeps the store from working, each with its next step. */
  problems(): Promise<string[]>;
  close(): Promise<void>;
}

/** Texts by key, which all gateways of a store share: callers' sealed accounts, and sign-ins to the console. */
export interface Vault {
  read(key: string): Promise<string | undefined>;
  write(key: string, text: string, lifeMs?: number): Promise<void>;
  /** Removes the text and gives it. Of two who ask at once, one gets it. */
  take(key: string): Promise<string | undefined>;
  keys(prefix: string): Promise<string[]>;
  /** Runs `work` while no other gateway does under this key. */
  exclusively<T>(key: string, work: () => Promise<T>): Promise<T>;
}

export interface RunFilter {
  limit: number;
  id?: string;
  journal?: string;
  of?: { caller: string | undefined };
  status?: RunStatus;
  /** Part of the script, the reply or the id. */
  text?: string;
  /** Only runs that started before this time. */
  before?: number;
}

export interface LastingStore {
  /** Whether gateways on other machines may use it too. */
  readonly isRemote: boolean;
  /** What the user has not yet been told about the store, such as a damaged file that was set aside. */
  takeNotices(): string[];
  /** Calls `onChange` when another gateway may have changed the journal, and every few seconds anyway. */
  watch(journal: string, onChange: () => void): () => void;
  /** Asks the run's gateway to stop it. An interrupted run is ended at once. */
  cancel(run: RunRecord): Promise<void>;
  isCancelled(id: string): Promise<boolean>;
  /**
   * The recent run of this request whose reply never reached the host. Each is found only once. If another gateway
   * still holds such a run, this waits until it is clear whether that run goes on.
   */
  takeUnanswered(caller: string | undefined, request: string): Promise<RunRecord | undefined>;
  /** The answer that an earlier try was given to the same question. It holds only once. */
  takeAnswer(journal: string, key: string): Promise<Answer | undefined>;
  /** Notes that the variables under `key` are out of date until those of `run` are saved. */
  expectVariables(key: string, run: string): Promise<void>;
  saveVariables(key: string, variables: Variables, urgency: Urgency): Promise<void>;
  /** `bytes` are left out if they are those of run `known`. */
  variables(key: string, known?: string): Promise<(Partial<Variables> & { expected: string }) | undefined>;
}

/** A session's variables as they were after one run. Only a sandbox can read the bytes. */
export interface Variables {
  run: string;
  bytes: Uint8Array;
}

export function retriedTwice({ journal }: RunRecord): CodemodeError {
  const next = `Wait for that one with just resume="${journal}".`;
  return new CodemodeError("resume", `Another retry of this run has just started. ${next} Nothing was run.`);
}
