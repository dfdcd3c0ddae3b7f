import { CodemodeError, limitError } from "../../../core/errors.ts";
import { FIXED_LIMITS } from "../../../core/limits.ts";
import type { LlmSettings } from "../../../core/settings.ts";
import { count } from "../../../platform/text.ts";
import type { OwnTool } from "../../fixed-source.ts";
import { complete, requireLlm } from "./client.ts";

/** `codemode.ask_llm`, as a tool like any other: policy, the journal and retries apply to it. */
export function llmTool(settings: LlmSettings | undefined): OwnTool {
  const budget = settings?.maxCalls ?? FIXED_LIMITS.llmCalls;
  const spent = new WeakMap<object, number>();
  return {
    name: "ask_llm",
    description: "Ask a language model to summarise, classify or extract. Gives its answer as text.",
    inputSchema: {
      type: "object",
      properties: { prompt: { type: "string", minLength: 1 }, context: { type: "string", default: "" } },
      required: ["prompt"],
    },
    effect: "read",
    parallel: true,
    async call(_tool, args, { run, signal }) {
      const llm = requireLlm(settings);
      const calls = (spent.get(run) ?? 0) + 1;
      if (calls > budget) {
        const what = `A run may ask the model ${count(budget, "time")}. Put more into each prompt`;
        throw limitError("llm.maxCalls", what);
      }
      spent.set(run, calls);

      const { prompt, context } = args as { prompt: string; context?: string };
      const content = context ? `${context}\n\n${prompt}` : prompt;
      const answer = await complete(llm, [{ role: "user", content }], signal);
      if (!answer)
        throw new CodemodeError("upstream", "The model's answer was empty. Reword the prompt, or ask again.");
      return { content: [], structuredContent: answer };
    },
  };
}
