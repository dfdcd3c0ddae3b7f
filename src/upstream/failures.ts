import { CodemodeError, limitError, messageOf } from "../core/errors.ts";
import { stringifyJson } from "../core/json.ts";
import type { ToolResult } from "../core/source.ts";
import { clip, masker } from "../core/text.ts";
import { ChannelError, OversizedReply, RpcError } from "./channel.ts";
import type { UpstreamOptions } from "./options.ts";

/** The most that is shown of a server's own error text. */
const REASON_CHARS = 1000;

interface Circumstances {
  mayHaveRun: boolean;
  advice?: string;
  /** The end of the server's stderr. */
  lastWords?: string;
}

/** Words what went wrong with one server, with secrets masked. */
export class Failures {
  readonly #subject: string;
  readonly #options: UpstreamOptions;

  constructor(server: string, options: UpstreamOptions) {
    this.#subject = `The server "${server}"`;
    this.#options = options;
  }

  of(error: unknown, { mayHaveRun, advice = "", lastWords }: Circumstances): CodemodeError {
    const sentences = `${this.#subject} ${this.#reasonOf(error).replace(/\.$/, "")}. ${advice}`.trim();
    const message = lastWords ? `${sentences}\nIts last output:\n${lastWords}` : sentences;
    return new CodemodeError("upstream", message, { mayHaveRun });
  }

  cancelled(mayHaveRun: boolean): CodemodeError {
    return new CodemodeError("cancelled", "The call was cancelled.", { mayHaveRun });
  }

  oversized(): CodemodeError {
    const { maxResultSize } = this.#options.settings;
    const what = `${this.#subject} ran the call, but its reply is larger than ${maxResultSize} MB`;
    const { code, message, details } = limitError("maxResultSize", what);
    return new CodemodeError(code, `${message} Ask for less at a time.`, { ...details, mayHaveRun: true });
  }

  /** Many servers report a tool's failure as a JSON-RPC error. To a script it is the tool saying no. */
  refusal({ code, message, data }: RpcError): ToolResult {
    const details = data === undefined || data === null ? "" : ` ${stringifyJson(data)}`;
    return {
      content: [{ type: "text", text: this.#mask(`${message} (error ${code})${details}`) }],
      isError: true,
    };
  }

  #reasonOf(error: unknown): string {
    if (error instanceof ChannelError) return this.#mask(error.message);
    if (error instanceof OversizedReply) return 'sent a reply past the "maxResultSize" setting';
    const verb = error instanceof RpcError ? `answered with error ${error.code}` : "failed";
    return `${verb}: ${clip(this.#mask(messageOf(error)), REASON_CHARS)}`;
  }

  #mask(text: string): string {
    return masker(this.#options.secrets)(text);
  }
}
