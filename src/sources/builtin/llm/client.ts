import { CodemodeError, limitError } from "../../../core/errors.ts";
import { FIXED_LIMITS } from "../../../core/limits.ts";
import { messageOf } from "../../../platform/errors.ts";
import { isObject, type Json, listOf, objectOf, stringifyJson, stringOf } from "../../../platform/json.ts";
import type { LlmSettings } from "../../../core/settings.ts";
import { masker } from "../../../platform/mask.ts";
import { clip, count } from "../../../platform/text.ts";
import type { OwnTool } from "../../fixed-source.ts";
import type { SourceContext } from "../../kind.ts";
import { beginUse, type EndUse, stateByStatus } from "../../health/uses.ts";

export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}

/** Retries after a rate limit, a server error or a lost connection. The client backs off as the server asks. */
const RETRIES = 2;
const THINK_TAG = /<\/?think(ing)?>/;
const THOUGHTS = /^\s*<(think(?:ing)?)>.*?<\/\1>/s;
const LONE_CLOSING_TAG = /^<\/think(ing)?>$(?=\s+\S)/m;

/** Gives the `llm` setting, or fails with an example of it. */
export function requireLlm(settings: LlmSettings | undefined): LlmSettings {
  if (settings) return settings;
  throw new CodemodeError(
    "config",
    'No model is set. Add "llm": { "baseUrl": "http://localhost:11434/v1", "model": "...", "apiKey": "${KEY}" } ' +
      'under "codemode" in a config file. Any OpenAI-compatible endpoint works, and the key is optional.',
  );
}

/** The model's answer, which is "" where it had nothing to say. */
export async function complete(
  llm: LlmSettings,
  messages: Message[],
  signal?: AbortSignal,
  endUse?: EndUse,
): Promise<string> {
  const [{ OpenAI }, { proxiedFetch }] = await Promise.all([
    import("openai"),
    import("../../../platform/fetch.ts"),
  ]);
  // Only these headers are sent. The client would add the user's OPENAI_* variables, even for another endpoint.
  const headers = {
    accept: "application/json",
    "content-type": "application/json",
    ...(llm.apiKey && { authorization: `Bearer ${llm.apiKey}` }),
  };
  // The client would append the path to the whole address, and so to its query.
  const address = new URL(llm.baseUrl);
  address.pathname = `${address.pathname.replace(/\/$/, "")}/chat/completions`;
  const client = new OpenAI({
    baseURL: llm.baseUrl,
    apiKey: "sent by fetch",
    fetch: (_url, init) => proxiedFetch(address, { ...init, headers }),
    maxRetries: RETRIES,
    logLevel: "off",
  });
  try {
    const completion = await client.chat.completions.create({ model: llm.model, messages }, { signal });
    endUse?.({ state: "ready" });
    return answerIn(completion, messages);
  } catch (error) {
    signal?.throwIfAborted();
    const failed = failure(llm, error);
    if (error instanceof OpenAI.APIError) {
      const state = error.status ? stateByStatus(error.status, error.message) : "unreachable";
      // An endpoint's error may quote the prompt, and other callers read this reason.
      const { message: reason } = error.status ? failure(llm, error, `HTTP ${error.status}`) : failed;
      endUse?.({ state: state ?? "reachable", reason });
    }
    throw failed;
  }
}

/** Endpoints report many failures with status 200, so each field that may hold one is looked at. */
function answerIn(completion: unknown, messages: Message[]): string {
  const { error, choices } = objectOf(completion as Json);
  const [choice] = listOf(choices).filter(isObject);
  const reported = error ?? choice?.error;
  if (reported)
    throw new Error(stringOf(isObject(reported) ? reported.message : reported) || stringifyJson(reported));
  if (!Array.isArray(choices)) {
    throw new Error('its answer is no chat completion. Check "llm.baseUrl": it usually ends in /v1');
  }
  const { content, refusal } = objectOf(choice?.message);
  const parts = listOf(content).filter(isObject);
  const refused = stringOf(refusal) || parts.map((part) => stringOf(part.refusal)).join("");
  if (refused) throw new Error(`it refused, saying: ${refused}`);
  if (choice?.finish_reason === "content_filter") throw new Error("its content filter stopped the answer");
  const texts = parts
    .filter(({ type }) => type === "text" || type === "output_text")
    .map(({ text }) => stringOf(text));
  const answer = withoutThoughts(stringOf(content) || texts.join(""), messages).trim();
  if (choice?.finish_reason === "length" || /^<think(ing)?>/.test(answer)) {
    throw new Error("its answer was cut off at its length limit. Ask for less, or raise the model's limit");
  }
  return answer;
}

/**
 * Some chat templates open the thoughts themselves, so that only the closing tag arrives, on a line of its own.
 * Anywhere else, or where the model was shown such a tag and may be quoting it, the tag is part of the answer.
 */
function withoutThoughts(text: string, messages: Message[]): string {
  if (THOUGHTS.test(text)) return text.replace(THOUGHTS, "");
  const end = LONE_CLOSING_TAG.exec(text);
  if (!end || messages.some(({ content }) => THINK_TAG.test(content))) return text;
  const before = text.slice(0, end.index);
  const isInCodeBlock = before.split("```").length % 2 === 0;
  return isInCodeBlock || THINK_TAG.test(before) ? text : text.slice(end.index + end[0].length);
}

function failure(
  { baseUrl, apiKey = "", model }: LlmSettings,
  error: unknown,
  text = messageOf(error),
): CodemodeError {
  const said = clip(masker([apiKey])(text), 500).replace(/\.$/, "");
  const message = `The model ${model} at ${new URL(baseUrl).host} failed: ${said}. ${adviceFor(error)}`;
  // A cause that quotes the key is left out, since programs log errors whole.
  const options = apiKey && messageOf(error).includes(apiKey) ? {} : { cause: error };
  return new CodemodeError("upstream", message.trim(), { mayHaveRun: false }, options);
}

function adviceFor(error: unknown): string {
  const { status, cause }: { status?: number; cause?: unknown } = error instanceof Error ? error : {};
  if (status === 401 || status === 403) return 'Check "llm.apiKey".';
  if (status === 429) return "That is its rate limit: wait, or make fewer calls.";
  return status === 404 || cause ? 'Check "llm.baseUrl" and "llm.model", and that the server is up.' : "";
}

/** `codemode.ask_llm`, as a tool like any other: policy, the journal and retries apply to it. */
export function llmTool(settings: LlmSettings | undefined, source: Pick<SourceContext, "onUse">): OwnTool {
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
      const answer = await complete(llm, [{ role: "user", content }], signal, beginUse(source, "call"));
      if (!answer)
        throw new CodemodeError("upstream", "The model's answer was empty. Reword the prompt, or ask again.");
      return { content: [], structuredContent: answer };
    },
  };
}
