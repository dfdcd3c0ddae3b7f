// Small pieces that several pages use.
import type { JSX, RenderableProps, TargetedSubmitEvent } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { setFilter } from "./route.ts";

const TYPING_PAUSE_MS = 200;
const WORDS_BY_TONE = {
  good: ["done", "ready", "allow", "connected"],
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
  return <form onSubmit={onSubmit}>{children}</form>;
}
