// codemode as a tool of the Vercel AI SDK.
import { generateText, jsonSchema, stepCountIs } from "ai";

export async function runAgent(codemode, model, prompt) {
  const { name, description, inputSchema, execute } = await codemode.tool();
  const tools = { [name]: { description, inputSchema: jsonSchema(inputSchema), execute } };
  return (await generateText({ model, prompt, tools, stopWhen: stepCountIs(10) })).text;
}
