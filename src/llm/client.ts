import type { OpenAI } from "openai";
import { CodemodeError, messageOf } from "../core/errors.ts";
import type { LlmSettings } from "../core/settings.ts";
import { clip, masker } from "../core/text.ts";

export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}

/** Tries after a rate limit, a server error or a lost connection. The client backs off as the server asks. */
const RETRIES = 2;

/** The model behind the `llm` setting. Its key never leaves this file. */
export class Llm {
  readonly #settings: LlmSettings;
  #client: Promise<OpenAI> | undefined;

  constructor(settings: LlmSettings | undefined) {
    if (!settings) {
      throw new CodemodeError(
        "config",
        'No model is set. Add "llm": { "baseUrl": "http://localhost:11434/v1", "model": "...", "apiKey": "${KEY}" } ' +
          'under "codemode" in a config file. Any OpenAI-compatible endpoint works, and the key is optional.',
      );
    }
    this.#settings = settings;
  }

  /** The model's answer, which is "" where it had nothing to say. */
  async complete(messages: Message[], signal?: AbortSignal): Promise<string> {
    const client = await (this.#client ??= this.#connect());
    const completion = await client.chat.completions
      .create({ model: this.#settings.model, messages }, { signal })
      .catch((error: unknown) => {
        signal?.throwIfAborted();
        throw this.#failure(error);
      });
    if (!Array.isArray(completion?.choices)) {
      throw this.#failure(
        new Error('its answer is no chat completion. Check "llm.baseUrl": it usually ends in /v1'),
      );
    }
    const content: unknown = completion.choices[0]?.message?.content;
    return typeof content === "string" ? content.trim() : "";
  }

  async #connect(): Promise<OpenAI> {
    const { OpenAI } = await import("openai");
    const { baseUrl, apiKey } = this.#settings;
    // Only these go out. The client would add what it finds in the user's OPENAI_* variables, whichever endpoint this is.
    const headers = {
      accept: "application/json",
      "content-type": "application/json",
      ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    };
    return new OpenAI({
      baseURL: baseUrl,
      apiKey: "sent by fetch",
      fetch: (url, init) => fetch(url, { ...init, headers }),
      maxRetries: RETRIES,
      logLevel: "off",
    });
  }

  #failure(error: unknown): CodemodeError {
    const { baseUrl, apiKey = "", model } = this.#settings;
    const { status, cause }: { status?: number; cause?: unknown } = error instanceof Error ? error : {};
    const advice =
      status === 401 || status === 403
        ? ' Check "llm.apiKey".'
        : status === 429
          ? " That is its rate limit: wait, or make fewer calls."
          : status === 404 || cause
            ? ' Check "llm.baseUrl" and "llm.model", and that the server is up.'
            : "";
    const said = clip(masker([apiKey])(messageOf(error)), 500).replace(/\.$/, "");
    const message = `The model ${model} at ${new URL(baseUrl).host} failed: ${said}.${advice}`;
    return new CodemodeError("upstream", message, { mayHaveRun: false });
  }
}
