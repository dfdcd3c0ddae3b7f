// codemode as a tool of Anthropic's client.
export async function runAgent(codemode, client, model, prompt) {
  const { name, description, inputSchema, execute } = await codemode.tool();
  const tools = [{ name, description, input_schema: inputSchema }];
  const messages = [{ role: "user", content: prompt }];
  for (let turn = 0; turn < 10; turn++) {
    const { content } = await client.messages.create({ model, max_tokens: 4096, messages, tools });
    const results = [];
    for (const { id, input } of content.filter(({ type }) => type === "tool_use"))
      results.push({ type: "tool_result", tool_use_id: id, content: await execute(input) });
    if (results.length === 0) return content.map(({ text }) => text).join("");
    messages.push({ role: "assistant", content }, { role: "user", content: results });
  }
  throw new Error("The model did not finish in ten turns.");
}
