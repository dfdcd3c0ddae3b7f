import { usageError } from "../../core/errors.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { complete, type Message, requireLlm } from "../../sources/builtin/llm/client.ts";
import { toolDefinition } from "../mcp/tool.ts";
import { execute, type ExecuteOptions, type Execution } from "./execution.ts";
import { listTools } from "./tool-list.ts";

export interface AskOptions extends Pick<
  ExecuteOptions,
  "session" | "timeout" | "signal" | "log" | "onOutput" | "ask" | "data"
> {
  /** Write without asking first. The policy's own approvals still go to `ask`. */
  yes?: boolean;
  /** Stop at the first script that passes the checks, and do not run it. */
  dryRun?: boolean;
  /** Hears each script that has passed the checks, before it runs. */
  onScript?: (script: string, attempt: number) => void;
  /** Hears each failure that goes back to the model. */
  onRetry?: (failed: Execution, attempt: number) => void;
}

/** The last attempt's outcome. */
export interface Asked extends Execution {
  script: string;
  attempts: number;
}

const INSTRUCTIONS =
  "Write one Python script that does the user's task. Answer with the script alone, in one code block. " +
  "Its last expression is shown to the user as the answer. You will not see what it prints unless it fails.";
const TRY_AGAIN =
  "Send the whole script again, fixed. Keep the calls that finished as they are: they are replayed, not sent twice.";

/** Has the `llm` write a script for `task`, checks it and runs it. Failures go back to the model. */
export async function ask(gateway: Gateway, task: string, options: AskOptions): Promise<Asked> {
  const { yes, dryRun, onScript, onRetry, ...how } = options;
  const llm = requireLlm(gateway.settings.llm);
  if (task.trim() === "") throw usageError("The task is empty. Say in words what should be done.");
  const messages: Message[] = [
    { role: "system", content: await briefing(gateway, task) },
    { role: "user", content: task },
  ];

  let resume: string | undefined;
  for (let attempt = 1; ; attempt++) {
    const answer = await complete(llm, messages, how.signal);
    const script = scriptIn(answer);
    let execution = await execute(gateway, script, { ...how, checkOnly: true });
    if (!execution.error && !dryRun) {
      onScript?.(script, attempt);
      execution = await execute(gateway, script, { ...how, resume, askBeforeWrites: !yes });
      resume = execution.id ?? resume;
    }
    // A refusal by the user is not for the model to work around.
    const isFinal = !execution.error || execution.error.code === "cancelled";
    if (isFinal || attempt === FIXED_LIMITS.askAttempts) return { ...execution, script, attempts: attempt };
    onRetry?.(execution, attempt);
    messages.push(
      { role: "assistant", content: answer || "(nothing)" },
      { role: "user", content: `${execution.reply}\n\n${TRY_AGAIN}` },
    );
  }
}

/** The model gets one turn and cannot search, so the search is done for it. */
async function briefing(gateway: Gateway, task: string): Promise<string> {
  const { tools } = await listTools(gateway, task);
  const { description } = toolDefinition(gateway, gateway.executor.caller());
  const likely = tools.map(({ signature, summary }) => `${signature}\n    ${summary}`);
  if (likely.length > 0) likely.unshift("Tools that may fit:");
  return [INSTRUCTIONS, description, ...likely].join("\n");
}

/** The last code block, or all of an answer that has none. */
function scriptIn(said: string): string {
  const blocks = [...said.matchAll(/^(`{3,})(\w*)[^\n]*\n(.*?)(?:^\1\s*$|$(?![^]))/gms)];
  const python = blocks.findLast(([, , language]) => language?.startsWith("py")) ?? blocks[0];
  return (python?.[3] ?? said).replace(/^\s*\n/, "").trimEnd();
}
