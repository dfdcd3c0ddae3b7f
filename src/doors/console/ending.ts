import type { QuestionRecord } from "../../core/questions.ts";
import { findIn } from "../../ledger/store.ts";
import { fateIn } from "../present/ending.ts";
import { type Desk, forShowing } from "./desk.ts";
import type { EndingView } from "./inquiry-views.ts";
import { maySee } from "./questions.ts";

/** A question that the viewer may not see gets the same answer as one that never was. */
export async function showEnding(
  desk: Desk,
  run: string,
  question?: string,
): Promise<EndingView | undefined> {
  const wanted = { run, question, maySee: (record: QuestionRecord) => maySee(desk, record) };
  const [found] = await findIn(desk.stores, (store) => fateIn(store, wanted));
  // A caller who is given a removed name must not see the questions of the caller who had it before.
  const { removedAt } = desk.viewer;
  if (!found || (removedAt !== undefined && (found.item.at ?? 0) <= removedAt)) return undefined;
  return forShowing(desk, found.item);
}
