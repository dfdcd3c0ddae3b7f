import { CodemodeError, limitError, messageOf } from "../core/errors.ts";
import { clip } from "../core/text.ts";
import { ChannelError, OversizedReply, RpcError } from "./channel.ts";

/** The most that is shown of a server's own error text. */
const REASON_CHARS = 1000;

/** What a server did, as a sentence, followed by what it last wrote to stderr. */
export function describeFailure(server: string, error: unknown, advice: string, lastWords: string): string {
  const sentences = [`The server "${server}" ${reasonOf(error).replace(/\.$/, "")}.`, advice]
    .join(" ")
    .trim();
  return lastWords === "" ? sentences : `${sentences}\nIts last output:\n${lastWords}`;
}

export function oversizedError(server: string, maxResultSize: number): CodemodeError {
  const what = `The server "${server}" ran the call, but its reply is larger than ${maxResultSize} MB`;
  const { code, message, details } = limitError("maxResultSize", what);
  return new CodemodeError(code, `${message} Ask for less at a time.`, { ...details, mayHaveRun: true });
}

function reasonOf(error: unknown): string {
  if (error instanceof ChannelError) return error.message;
  if (error instanceof OversizedReply) return 'sent a reply past the "maxResultSize" setting';
  const verb = error instanceof RpcError ? `answered with error ${error.code}` : "failed";
  return `${verb}: ${clip(messageOf(error), REASON_CHARS)}`;
}
