// A server's own question, as the API gives it to the page.
import type { Field } from "../../core/form.ts";

export type FieldView = Omit<Field, "choices"> & { choices: { value: string; title: string }[] };

export type InquiryView =
  | { kind: "form"; message: string; fields: FieldView[] }
  | { kind: "page"; message: string; url?: string };
