// What a server asks its user: to fill in a form, or to visit a page.
import type { JSX } from "preact";
import type { InquiryView } from "../inquiry-views.ts";
import type { QuestionHead } from "../views.ts";
import { entriesOf, Field, nameAt } from "./fields.tsx";
import { type Answerer, withNextStep } from "./outcome.tsx";
import { Form } from "./parts.tsx";

export function Inquiry({ asked }: { asked: InquiryView }): JSX.Element {
  return (
    <>
      <p class="message">{asked.message}</p>
      {asked.kind === "page" && asked.url && (
        <p class="value">
          <a href={asked.url} target="_blank" rel="noreferrer">
            {asked.url}
          </a>
        </p>
      )}
    </>
  );
}

export function InquiryForm(props: {
  head: QuestionHead;
  asked: InquiryView;
  answer: Answerer;
}): JSX.Element {
  const { head, asked, answer } = props;
  const fields = asked.kind === "form" ? asked.fields : [];
  const send = (data: FormData): void =>
    answer({ action: "accept", entries: entriesOf(fields, data) }, withNextStep("Answered.", head));
  return (
    <Form onSend={send}>
      {fields.map((field, at) => (
        <Field field={field} name={nameAt(at)} />
      ))}
      <div class="buttons">
        {head.mayAccept && <button class="primary">{asked.kind === "form" ? "Send" : "Done"}</button>}
        <button type="button" onClick={() => answer({ action: "decline" }, "Declined.")}>
          Decline
        </button>
      </div>
    </Form>
  );
}
