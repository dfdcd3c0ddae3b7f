import { printable } from "../../platform/text.ts";

/** A server's text as a docstring, escaped so that the text cannot close the docstring. */
export function docstring(text: string): string[] {
  const plain = text
    .trim()
    .replaceAll(/\r\n?/g, "\n")
    .replaceAll(/\p{Cs}/gu, "\ufffd");
  if (plain === "") return [];
  const escaped = printable(plain.replaceAll(/\\|"(?="|$)/g, "\\$&"));
  return `"""${escaped}${plain.includes("\n") ? "\n" : ""}"""`.split("\n");
}

export function indented(lines: string[]): string[] {
  return lines.map((line) => line && `    ${line}`);
}

/** A class or function, which `...` fills where it has no body. */
export function block(head: string, body: string[]): string[] {
  return body.length > 0 ? [`${head}:`, ...indented(body)] : [`${head}: ...`];
}

/** `wanted`, numbered if need be so that it is not yet in `taken`, to which it is added. */
export function claim(taken: Set<string>, wanted: string, suffix = ""): string {
  let name = wanted + suffix;
  for (let number = 2; taken.has(name); number++) name = `${wanted}${number}${suffix}`;
  taken.add(name);
  return name;
}

/** How to write a name of `_types.pyi` inside one class. */
export type Scope = (name: string) => string;

/** A tool or field called `list` hides that type from the rest of its class. */
export function scopeOf(members: string[]): Scope {
  const hidden = new Set(members);
  return (name) => (hidden.has(name) ? `_types.${name}` : name);
}
