// The form that a server asks its user to fill in. The gateway checks the answer, so the page has no checks of its own.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { spelledOut } from "../../../platform/unseen.ts";
import type { Entry, FieldView } from "../inquiry-views.ts";
import "./fields.css";

type Props<Kind> = { field: FieldView & { kind: Kind }; name: string };

export function nameAt(at: number): string {
  return `field-${at}`;
}

export function Field({ field, name }: Props<FieldView["kind"]>): JSX.Element {
  const description = field.description && <small class="quiet">{field.description}</small>;
  if (field.kind === "many") {
    return (
      <fieldset class="form-choices">
        <legend>{field.title}</legend>
        {field.choices.map((title, at) => (
          <label>
            <input type="checkbox" name={name} value={at} defaultChecked={field.initial.includes(at)} />{" "}
            {title}
          </label>
        ))}
        {description}
      </fieldset>
    );
  }
  return (
    <label class="form-field">
      <span>{field.title}</span>
      {field.kind === "switch" && <input type="checkbox" name={name} defaultChecked={field.initial} />}
      {field.kind === "one" && <Choice field={field} name={name} />}
      {(field.kind === "text" || field.kind === "lines") && <Typed field={field} name={name} />}
      {description}
    </label>
  );
}

function Choice({ field, name }: Props<"one" | "many">): JSX.Element {
  // The page is drawn anew each second, which must not bring the default back.
  const [picked, setPicked] = useState(String(field.initial[0] ?? ""));
  return (
    <select
      name={name}
      required={field.isRequired}
      value={picked}
      onChange={({ currentTarget }) => setPicked(currentTarget.value)}
    >
      <option value="" />
      {field.choices.map((title, at) => (
        <option value={String(at)}>{title}</option>
      ))}
    </select>
  );
}

function Typed({ field, name }: Props<"text" | "lines">): JSX.Element {
  const [text, setText] = useState(field.initial);
  const onInput = (event: { currentTarget: { value: string } }): void => setText(event.currentTarget.value);
  const common = { name, value: text, onInput, required: field.isRequired && field.kind === "text" };
  const spelled = spelledOut(text);
  return (
    <>
      {field.kind === "lines" ? <textarea {...common} rows={5} /> : <input {...common} />}
      {spelled !== text && <small class="notice">This has characters that cannot be seen: {spelled}</small>}
    </>
  );
}

export function entriesOf(fields: FieldView[], data: FormData): Entry[] {
  return fields.map(({ kind }, at) => {
    const held = data.getAll(nameAt(at)) as string[];
    if (kind === "switch") return held.length > 0;
    return kind === "one" || kind === "many" ? held.filter(Boolean).map(Number) : (held[0] ?? "");
  });
}
