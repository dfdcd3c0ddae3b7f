// A plan or a call that waits for approval, as the API gives it to the page.
// Values are JSON text, since a browser would round large integers. The page spells out what is invisible in the rest.
import type { PlanGroup, PlannedWrite, Stale } from "../../core/plan.ts";
import type { RunStatus } from "../../core/records.ts";
import type { Tally } from "../present/views.ts";

export interface CellView {
  /** An argument, or a part of one such as `body.title`. An unusual key is written as JSON. */
  name: string;
  value: string;
  old?: string;
  /** The texts cannot tell this, since two secrets are masked alike. */
  isSame?: boolean;
  /** Set where one of the row's diffs stands for the old and the new value. */
  isInDiff?: boolean;
}

export interface WriteRow extends Omit<PlannedWrite, "tool" | "arguments" | "before" | "identifiedBy"> {
  /** The arguments that say which record it changes. */
  ids: CellView[];
  cells: CellView[];
}

export interface WriteGroupView extends Pick<
  PlanGroup,
  "tool" | "isDestructive" | "identifiedBy" | "columns"
> {
  common: CellView[];
  rows: WriteRow[];
}

export interface StaleView extends Omit<Stale, "changes"> {
  changes: { field: string; was?: string; now?: string }[];
}

export type ReviewView = { groups: WriteGroupView[]; mayAllowForRun: boolean } & (
  | { kind: "plan"; more?: string; stale?: StaleView }
  | { kind: "call"; tool: string; more?: undefined; stale?: undefined }
);

/** How far a job has come with its writes. */
export interface ProgressView {
  status: RunStatus;
  error?: string;
  writes: Partial<Record<Tally["state"], number>>;
}
