import { CodemodeError, limitError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { stringifyJson } from "../../platform/json.ts";
import type { ToolResult } from "../../core/source.ts";
import { masker } from "../../platform/mask.ts";
import { clip } from "../../platform/text.ts";
import { DeliveryError, notRun } from "../delivery-error.ts";
import type { UpstreamContext } from "../kind.ts";
import { OversizedReply, RPC_CODES, RpcError } from "./wire.ts";

/** The most that is shown of a server's own error text, and of its stderr. */
const REASON_CHARS = 1000;
const STDERR_CHARS = 1500;

interface Circumstances {
  mayHaveRun: boolean;
  advice?: string;
  lastWords?: string;
}

/** Writes the errors for one server, with secrets masked. */
export class Failures {
  /** Hides the latest config's secrets, and those that the server was opened with, which an edit may have removed. */
  readonly mask: (text: string) => string;
  readonly #subject: string;
  readonly #context: UpstreamContext;

  constructor(server: string, context: UpstreamContext) {
    const { secrets } = context.config();
    this.mask = (text) => masker([...secrets, ...context.config().secrets])(text);
    this.#subject = `The server "${server}"`;
    this.#context = context;
  }

  of(error: unknown, { mayHaveRun, advice = "", lastWords = "" }: Circumstances): CodemodeError {
    const said = this.mask(messageOf(error));
    const sentences = `${this.#subject} ${reasonOf(error, said).replace(/\.$/, "")}. ${advice}`.trim();
    const output = this.mask(lastWords).trim().slice(-STDERR_CHARS);
    const message = output ? `${sentences}\nIts last output:\n${output}` : sentences;
    // A cause that quotes a secret is left out, since programs log errors whole.
    const options = said === messageOf(error) ? { cause: error } : {};
    return new CodemodeError("upstream", message, { mayHaveRun }, options);
  }

  /** `what` continues a sentence that starts with the server's name. */
  sentence(what: string | undefined): string | undefined {
    return what && this.of(notRun(what), { mayHaveRun: false }).message;
  }

  oversized(): CodemodeError {
    const { maxResultSize } = this.#context.config().settings;
    const what = `${this.#subject} ran the call, but its reply is larger than ${maxResultSize} MB`;
    const { code, message, details } = limitError("maxResultSize", what);
    return new CodemodeError(code, `${message} Ask for less at a time.`, { ...details, mayHaveRun: true });
  }

  /** Many servers report a tool's failure as a JSON-RPC error. A script gets it as the tool's own error. */
  readonly refusal = ({ code, message, data }: RpcError): ToolResult => {
    const details = data === undefined || data === null ? "" : ` ${stringifyJson(data)}`;
    const text = this.mask(`${message} (error ${code})${details}`);
    // A proxy gives these when it has passed the call on and heard nothing back.
    const isCutOff = code === RPC_CODES.connectionClosed && /closed/i.test(message);
    const mayHaveRun = code === RPC_CODES.timedOut || isCutOff || /timed? ?out|deadline/i.test(message);
    return {
      content: [{ type: "text", text }],
      isError: true,
      ...(data && { structuredContent: data }),
      ...(mayHaveRun && { mayHaveRun }),
    };
  };
}

function reasonOf(error: unknown, said: string): string {
  if (error instanceof DeliveryError) return said;
  if (error instanceof OversizedReply) return 'sent a reply past the "maxResultSize" setting';
  const verb = error instanceof RpcError ? `answered with error ${error.code}` : "failed";
  return `${verb}: ${clip(said, REASON_CHARS)}`;
}

export function adviceFor(isRead: boolean, mayHaveRun: boolean): string {
  if (!mayHaveRun) return "The call did not run.";
  if (isRead) return "The call only reads, so it is safe to repeat.";
  return "The outcome is unknown: check whether the call took effect before repeating it.";
}
