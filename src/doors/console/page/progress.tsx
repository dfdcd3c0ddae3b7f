// How the sending goes, on the card whose writes were approved.
import type { JSX } from "preact";
import { count } from "../../../platform/text.ts";
import type { ProgressView } from "../review-views.ts";
import { useLive } from "./api.ts";
import { Badge, Problem } from "./parts.tsx";

const STATES = [
  ["done", ["done"]],
  ["failed", ["failed"]],
  ["of unknown outcome", ["unknown"]],
  ["skipped", ["skipped"]],
  ["not sent", ["refused"]],
  ["still to go", ["approved", "sent"]],
  ["not yet approved", ["proposed"]],
] as const;

export function Progress({ run }: { run: string }): JSX.Element {
  const { data, error } = useLive<ProgressView>(`runs/${run}/progress`, ({ status }) => status !== "done");
  if (!data) return <Problem error={error} />;
  const parts = STATES.flatMap(([words, states]) => {
    const amount = states.reduce((sum, state) => sum + (data.writes[state] ?? 0), 0);
    return amount > 0 ? `${count(amount, "write")} ${words}` : [];
  });
  return (
    <div class="progress" aria-live="polite">
      <p>
        <Badge word={data.status} /> In this run: {parts.join(", ") || "no writes"}.
      </p>
      <Problem error={data.error === undefined ? error : new Error(data.error)} />
    </div>
  );
}
