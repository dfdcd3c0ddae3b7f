import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { count } from "../../../platform/text.ts";
import type { WriteGroupView, WriteRow } from "../views.ts";
import { Badge } from "./parts.tsx";

const FIRST_ROWS = 200;
const LINE_TONES: Record<string, string> = { "+": "added", "-": "removed", "@": "place" };

export function WriteGroup({ group }: { group: WriteGroupView }): JSX.Element {
  const { tool, isDestructive, common, columns, rows } = group;
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? rows : rows.slice(0, FIRST_ROWS);
  return (
    <section class="group">
      <h3>
        <code>{tool}</code>{" "}
        <span class="quiet">{rows.length === 1 ? `#${rows[0]!.number}` : count(rows.length, "write")}</span>{" "}
        {isDestructive && <Badge word="destructive" />}
      </h3>
      <Arguments pairs={common} placeholders={rows[0]?.placeholders} />
      {rows.length > 1 && (
        <div class="scrolls" tabIndex={0} role="group" aria-label={`The writes to ${tool}`}>
          <table>
            <thead>
              <tr>
                <th scope="col">#</th>
                {columns.map((name) => (
                  <th scope="col">{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {shown.map(({ number, cells, placeholders }) => (
                <tr>
                  <th scope="row">{number}</th>
                  {cells.map((cell) => (
                    <td class="value">{marked(cell, placeholders)}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
      {shown.map((row) => row.diffs.map((diff) => <Diff number={row.number} {...diff} />))}
      {shown.length < rows.length && (
        <button onClick={() => setShowsAll(true)}>
          Show the other {count(rows.length - shown.length, "write")}
        </button>
      )}
    </section>
  );
}

export function Arguments({
  pairs,
  placeholders = [],
}: {
  pairs: [string, string][];
  placeholders?: string[];
}): JSX.Element | null {
  if (pairs.length === 0) return null;
  return (
    <dl>
      {pairs.map(([name, value]) => (
        <>
          <dt>{name}</dt>
          <dd class="value">{marked(value, placeholders)}</dd>
        </>
      ))}
    </dl>
  );
}

function Diff({ number, title, lines }: WriteRow["diffs"][number] & { number: number }): JSX.Element {
  return (
    <figure>
      <figcaption>
        #{number} · {title}
      </figcaption>
      <pre class="diff">
        {lines.map((line) => (
          <span class={LINE_TONES[line[0] ?? ""]}>
            {line}
            {"\n"}
          </span>
        ))}
      </pre>
    </figure>
  );
}

/** Marks the parts of `text` that are filled in when the write is sent. */
function marked(text: string, [placeholder, ...others]: string[]): ComponentChildren {
  if (placeholder === undefined) return text;
  const mark = <mark title="This is filled in when the write is sent.">{placeholder}</mark>;
  return text.split(placeholder).map((part, at) => [at > 0 && mark, marked(part, others)]);
}
