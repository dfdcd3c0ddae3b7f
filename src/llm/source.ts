import { CodemodeError, limitError } from "../core/errors.ts";
import { FixedSource } from "../core/fixed-source.ts";
import { FIXED_LIMITS } from "../core/limits.ts";
import type { LlmSettings } from "../core/settings.ts";
import type { Tool, ToolSource } from "../core/source.ts";
import { count } from "../core/text.ts";
import { Llm, type Message } from "./client.ts";

/** `codemode.ask_llm`, as a tool like any other: policy, the journal and retries apply to it. */
export function llmSource(name: string, settings: LlmSettings | undefined): ToolSource {
  const tool: Tool = {
    server: name,
    name: "ask_llm",
    description: "Ask a language model to summarise, classify or extract. Gives its answer as text.",
    inputSchema: {
      type: "object",
      properties: { prompt: { type: "string", minLength: 1 }, context: { type: "string", default: "" } },
      required: ["prompt"],
    },
    effect: "read",
    parallel: true,
  };
  const budget = settings?.maxCalls ?? FIXED_LIMITS.llmCalls;
  const spent = new WeakMap<object, number>();
  let llm: Llm | undefined;

  return new FixedSource(name, "none", [tool], async (_tool, args, { run, signal }) => {
    llm ??= new Llm(settings);
    const calls = (spent.get(run) ?? 0) + 1;
    if (calls > budget) {
      throw limitError(
        "llm.maxCalls",
        `A run may ask the model ${count(budget, "time")}. Put more into each prompt`,
      );
    }
    spent.set(run, calls);

    const { prompt, context } = args as { prompt: string; context?: string };
    const messages: Message[] = [{ role: "user", content: context ? `${context}\n\n${prompt}` : prompt }];
    const answer = await llm.complete(messages, signal);
    if (!answer)
      throw new CodemodeError("upstream", "The model's answer was empty. Reword the prompt, or ask again.");
    return { content: [], structuredContent: answer };
  });
}
