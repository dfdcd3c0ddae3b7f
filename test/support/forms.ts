import { fixtureServer } from "./servers.ts";

export const formsServer = fixtureServer("forms.mjs");

/** A script that has that server ask a form. `properties` is JSON text, so that it can hold any number and any name. */
export function asking(properties: string, required: string[] = []): string {
  const schema = `{"type":"object","properties":${properties},"required":${JSON.stringify(required)}}`;
  return `await forms.ask(schema=${JSON.stringify(schema.replaceAll("\n", ""))})`;
}

/** What the script shows after this answer. */
export function gotten(content: string): string {
  return `got {"action":"accept","content":${content}}`;
}
