// The form that a server asks its user to fill in.
import type { JSX } from "preact";
import type { FieldView } from "../inquiry-views.ts";

export function Field({ field }: { field: FieldView }): JSX.Element {
  return (
    <label>
      <span>{field.title}</span>
      <Input field={field} />
      {field.description && <small class="quiet">{field.description}</small>}
    </label>
  );
}

function Input({ field: { name, type, choices, isRequired, initial } }: { field: FieldView }): JSX.Element {
  if (type === "boolean") return <input type="checkbox" name={name} defaultChecked={initial === true} />;
  if (choices.length > 0) {
    return (
      <select name={name} required={isRequired} multiple={type === "array"}>
        {type !== "array" && initial === undefined && <option />}
        {choices.map(({ value, title }) => (
          <option value={value} selected={value === initial || undefined}>
            {title}
          </option>
        ))}
      </select>
    );
  }
  const common = { name, required: isRequired, defaultValue: String(initial ?? "") };
  if (type !== "integer" && type !== "number") return <input {...common} />;
  return <input {...common} type="number" step={type === "integer" ? 1 : "any"} />;
}

export function contentOf(fields: FieldView[], data: FormData): object {
  const valueOf = ({ name, type, choices }: FieldView): unknown => {
    if (type === "boolean") return data.has(name);
    if (type === "array" && choices.length > 0) return data.getAll(name);
    if (!data.get(name)) return undefined;
    return type === "number" || type === "integer" ? Number(data.get(name)) : data.get(name);
  };
  return Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
}
