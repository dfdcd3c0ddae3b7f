import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import Prism, { type TokenStream } from "prismjs";
import "prismjs/components/prism-python.js";

/** Highlighting takes too long past this. */
const MAX_CHARS = 50_000;

// Prism would otherwise rewrite the page's elements as markup. Only its tokens are used here.
Prism.manual = true;

export function Code({ text }: { text: string }): JSX.Element {
  const nodes = useMemo(
    () => (text.length > MAX_CHARS ? text : nodesOf(Prism.tokenize(text, Prism.languages.python!))),
    [text],
  );
  return <pre class="code">{nodes}</pre>;
}

function nodesOf(stream: TokenStream): ComponentChildren {
  if (typeof stream === "string") return stream;
  if (Array.isArray(stream)) return stream.map(nodesOf);
  return <span class={`token-${stream.type}`}>{nodesOf(stream.content)}</span>;
}
