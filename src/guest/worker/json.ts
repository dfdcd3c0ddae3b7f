// JSON with exact integers: past 2^53 they are `bigint`s, as for the library's host functions.

const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };

/** Maps, sets and bytes keep their content. */
export function toJson(result: unknown): string {
  const text: string | undefined = JSON.stringify(result, (_key, value: unknown) => {
    if (typeof value === "bigint") return rawJSON(String(value));
    if (value instanceof Map) return Object.fromEntries(value);
    return value instanceof Set || value instanceof Uint8Array ? [...value] : value;
  });
  return text ?? "null";
}
