// codemode as a tool of OpenAI's client, whose runner calls it.
export async function runAgent(codemode, client, model, prompt) {
  const { name, description, inputSchema, execute } = await codemode.tool();
  const tool = { name, description, parameters: inputSchema, function: (text) => execute(text) };
  const messages = [{ role: "user", content: prompt }];
  return client.chat.completions
    .runTools({ model, messages, tools: [{ type: "function", function: tool }] })
    .finalContent();
}
