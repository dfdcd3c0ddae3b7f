// A server's own question, as the API gives it to the page. Values are text, since a browser would round numbers, and
// fields and choices go by their places, since a server may give them any name.

export type FieldView = { title: string; description?: string; isRequired: boolean } & (
  | { kind: "text" | "lines"; initial: string }
  | { kind: "switch"; initial: boolean }
  | { kind: "one" | "many"; choices: string[]; initial: number[] }
);

/** What a field of the page holds: its text, whether it is ticked, or the places of its picked choices. */
export type Entry = string | boolean | number[];

export type InquiryView =
  | { kind: "form"; message: string; fields: FieldView[] }
  | { kind: "page"; message: string; url?: string };

/** What became of a question that no longer waits. `at` is in milliseconds since 1970. */
export interface EndingView {
  text: string;
  at?: number;
  mayChange?: boolean;
}
