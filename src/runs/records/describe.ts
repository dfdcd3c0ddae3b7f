// Tells the user which record each write changes, and what that record holds now. All of it comes from the run's own
// reads of the same server, and no call is made for it. Where the record or a value is in doubt, nothing is said.
import type { CallRecord } from "../../core/calls.ts";
import { entryOf, grouped, remembered } from "../../platform/maps.ts";
import type { Run } from "../lifecycle/run.ts";
import type { Found } from "./found.ts";
import { ServerRecords } from "./server-records.ts";

type Server = { calls: CallRecord[]; records?: ServerRecords };

/** It lasts as long as its run, so that a run of many stages takes in each call once. */
const knowledgeOf = remembered((_run: Run) => ({ size: 0, servers: new Map<string, Server>() }));

const NO_FACTS = { identifiedBy: undefined, label: undefined, before: undefined, isUnchanged: undefined };

/** Fills in the rows of writes that are about to be asked about, in the order of sending. Gives their records. */
export function describeWrites(run: Run, rows: readonly CallRecord[]): Map<CallRecord, Found> {
  const made = run.calls.inTime;
  const knowledge = knowledgeOf(run);
  const serverOf = (name: string): Server => entryOf(knowledge.servers, name, () => ({ calls: [] }));
  for (const row of made.slice(knowledge.size)) serverOf(row.tool.server).calls.push(row);
  knowledge.size = made.length;

  const records = new Map<CallRecord, Found>();
  for (const [name, writes] of grouped(rows.map((row) => [row.tool.server, row]))) {
    const server = serverOf(name);
    if (server.calls.length === 0) continue;
    if (!server.records || server.records.holdsTooMuch) {
      const source = run.generation.registry.sourceOf(writes[0]!.tool);
      const facts = { id: run.id, maxNesting: run.generation.settings.maxNesting, mask: run.mask };
      server.records = new ServerRecords(facts, source.listing()?.tools ?? []);
    }
    server.records.describe(server.calls, writes).forEach(({ facts, found }, at) => {
      const row = writes[at]!;
      if (found || row.identifiedBy) run.calls.amend(row, { ...NO_FACTS, ...facts });
      if (found) records.set(row, found);
    });
  }
  return records;
}
