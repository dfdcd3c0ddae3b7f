// Small pieces that several pages use.
import type { JSX, RenderableProps, TargetedSubmitEvent } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { pastedFault, trimPasted } from "../../../platform/pasted.ts";
import { setFilter } from "./route.ts";

const TYPING_PAUSE_MS = 200;
const WORDS_BY_TONE = {
  good: ["done", "ready", "allow", "answered"],
  busy: ["running", "sent", "starting", "write"],
  wait: ["parked", "ask", "unknown", "interrupted", "proposed", "needs your account"],
  bad: ["failed", "deny", "destructive", "not loaded", "unreachable", "refused"],
};
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;
const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export function toneOf(word: string): string {
  return Object.entries(WORDS_BY_TONE).find(([, words]) => words.includes(word))?.[0] ?? "plain";
}

export function Badge({ word }: { word: string }): JSX.Element {
  return <span class={`badge ${toneOf(word)}`}>{word}</span>;
}

export function Problem({ error }: { error: Error | undefined }): JSX.Element | null {
  return error ? (
    <p class="problem" role="alert">
      {error.message}
    </p>
  ) : null;
}

export function Empty({ title, children }: RenderableProps<{ title: string }>): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** "3 minutes ago", or "in 9 minutes". */
export function Time({ at: given }: { at: number | string }): JSX.Element {
  const at = new Date(given);
  const seconds = (at.getTime() - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, each]) => Math.abs(seconds) >= each) ?? UNITS[3];
  return (
    <time dateTime={at.toISOString()} title={at.toLocaleString()}>
      {RELATIVE.format(Math.trunc(seconds / size), unit)}
    </time>
  );
}

export function Search({ label, value }: { label: string; value: string }): JSX.Element {
  const timer = useRef<number | undefined>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);
  const onInput = ({ currentTarget: input }: { currentTarget: HTMLInputElement }): void => {
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => setFilter({ search: input.value }), TYPING_PAUSE_MS);
  };
  return (
    <input type="search" aria-label={label} placeholder={label} defaultValue={value} onInput={onInput} />
  );
}

/** A form that is handled on the page. */
export function Form({ onSend, children }: RenderableProps<{ onSend(data: FormData): void }>): JSX.Element {
  const onSubmit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    onSend(new FormData(event.currentTarget));
  };
  const [pasteError, setPasteError] = useState<Error>();
  // A browser drops a line break from a field, or makes it a space, so the gateway could not tell that it was there.
  const onPaste = (event: ClipboardEvent): void => {
    const isKey = event.target instanceof HTMLInputElement && event.target.type === "password";
    const pasted = trimPasted(event.clipboardData?.getData("text") ?? "");
    if (!isKey || !/[\r\n]/.test(pasted)) return;
    event.preventDefault();
    setPasteError(new Error(`What you pasted ${pastedFault(pasted, "text")}.`));
  };
  return (
    <form onSubmit={onSubmit} onPaste={onPaste} onInput={() => setPasteError(undefined)}>
      <Problem error={pasteError} />
      {children}
    </form>
  );
}
