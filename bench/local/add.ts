export const addSchema = {
  type: "object",
  description: "Add two numbers.",
  properties: { a: { type: "integer" }, b: { type: "integer" } },
  required: ["a", "b"],
};

export function add({ a, b }: { a: number; b: number }): number {
  return a + b;
}
