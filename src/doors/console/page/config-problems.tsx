import type { JSX } from "preact";
import { count } from "../../../platform/text.ts";
import type { ProblemsView } from "../views.ts";
import { useLive } from "./api.ts";
import "./config.css";

/** Stands above every page. Problems that refuse no edit are folded to one line, except on the Tools page. */
export function ConfigProblems({ page }: { page: string }): JSX.Element {
  const { ofRefusedEdit = [], others = [] } = useLive<ProblemsView>("problems").data ?? {};
  return (
    <>
      {ofRefusedEdit.length > 0 && (
        <div class="problem config" role="alert">
          <strong>The gateway runs on an older config</strong>
          {ofRefusedEdit.map((message) => (
            <p>{message}</p>
          ))}
        </div>
      )}
      {others.length > 0 && (
        <details class="notice config" open={page === "tools" || undefined}>
          <summary>The config has {count(others.length, "problem")}</summary>
          {others.map((message) => (
            <p>{message}</p>
          ))}
        </details>
      )}
    </>
  );
}
