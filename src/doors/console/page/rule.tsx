import type { JSX } from "preact";
import type { ToolLine } from "../views.ts";
import { Badge } from "./parts.tsx";
import "./config.css";

/** What happens to a call of the tool, and by which file's rule. */
export function Rule({ action, reason, source, otherRules = [] }: ToolLine): JSX.Element {
  return (
    <div class="rule">
      <Badge word={action} />
      <p class="quiet">Because {reason}.</p>
      <p class="quiet source">From {source}</p>
      {otherRules.map((other) => (
        <>
          <p class="quiet">Also, {other.reason}.</p>
          <p class="quiet source">From {other.source}</p>
        </>
      ))}
    </div>
  );
}
