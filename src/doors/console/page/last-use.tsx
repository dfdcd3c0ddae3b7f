import type { JSX } from "preact";
import type { Health } from "../../../core/health.ts";
import { Time } from "./parts.tsx";

const USES = { start: "Last start", check: "Last check", call: "Last call", connection: "Connection lost" };

/** Which use a state comes from, and when. `by` is given where it may have been another process. */
export function LastUse({ use, at, by }: Pick<Health, "use" | "at"> & { by?: string }): JSX.Element | null {
  if (!use || !at) return null;
  return (
    <p class="quiet">
      {USES[use]} <Time at={at} />
      {by && `, in ${by}`}
    </p>
  );
}
