import { fieldsOf } from "../../core/form.ts";
import type { Question } from "../../core/source.ts";
import { type Desk, forShowing } from "./desk.ts";
import type { InquiryView } from "./inquiry-views.ts";

/** A server's own question. Only its wording is masked, since its address and its fields' values must still work. */
export function inquiryOf(desk: Desk, question: Question): InquiryView {
  const { mode, url } = question;
  const message = forShowing(desk, question.message);
  if (mode === "url") {
    const isPage = typeof url === "string" && /^https?:\/\//i.test(url) && URL.canParse(url);
    // Parsing spells out the characters that could disguise an address.
    return { kind: "page", message, url: isPage ? new URL(url).href : undefined };
  }
  const fields = fieldsOf(question).map(({ title, description, choices, ...field }) => ({
    ...field,
    ...forShowing(desk, { title, description }),
    // A browser's form holds only text.
    choices: choices.flatMap(({ value, title: label }) =>
      typeof value === "string" ? { value, title: forShowing(desk, label) } : [],
    ),
  }));
  return { kind: "form", message, fields };
}
