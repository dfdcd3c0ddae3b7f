// Small pieces that several pages use.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

const TYPING_PAUSE_MS = 200;
const TONES: Record<string, string> = {
  done: "good",
  ready: "good",
  allow: "good",
  connected: "good",
  running: "busy",
  sent: "busy",
  starting: "busy",
  write: "busy",
  parked: "wait",
  ask: "wait",
  unknown: "wait",
  interrupted: "wait",
  proposed: "wait",
  "needs your account": "wait",
  failed: "bad",
  deny: "bad",
  destructive: "bad",
  "not loaded": "bad",
};
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;

export function toneOf(word: string): string {
  return TONES[word] ?? "plain";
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

export function Empty({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** "3 minutes ago", or "in 9 minutes". */
export function Time({ at: given }: { at: number | string }): JSX.Element {
  const at = new Date(given).getTime();
  const seconds = (at - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, each]) => Math.abs(seconds) >= each) ?? UNITS[3];
  const text = new Intl.RelativeTimeFormat("en", { numeric: "auto" }).format(
    Math.trunc(seconds / size),
    unit,
  );
  return (
    <time dateTime={new Date(at).toISOString()} title={new Date(at).toLocaleString()}>
      {text}
    </time>
  );
}

export function Search({
  label,
  value,
  onSearch,
}: {
  label: string;
  value: string;
  onSearch(text: string): void;
}): JSX.Element {
  const timer = useRef<number | undefined>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);
  const onInput = ({ currentTarget: input }: { currentTarget: HTMLInputElement }): void => {
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => onSearch(input.value), TYPING_PAUSE_MS);
  };
  return (
    <input type="search" aria-label={label} placeholder={label} defaultValue={value} onInput={onInput} />
  );
}

/** A form that is handled on the page. */
export function Form({
  onSend,
  children,
}: {
  onSend(data: FormData): void;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        onSend(new FormData(event.currentTarget));
      }}
    >
      {children}
    </form>
  );
}
