import { type CallToolResult, type InputRequiredResult, inputRequired } from "@modelcontextprotocol/server";
import { CodemodeError } from "../../core/errors.ts";
import { attend, type Attended, type Watcher } from "../../runs/lifecycle/attend.ts";
import type { Caller, RunOptions } from "../../runs/callers/caller.ts";
import type { Outcome } from "../../runs/lifecycle/outcome.ts";
import { answerOf, canAsk, elicitation, elicitor, type HostLink, toolResult } from "./host.ts";
import { asTask, takesTasks } from "./tasks.ts";
import { acceptArguments } from "./added-arguments.ts";
import { withNewInstructions } from "./reply-instructions.ts";
import { clip } from "../../platform/text.ts";

/** Clients give up on a call after eight to ten rounds of questions. */
const MAX_ROUNDS = 6;
/** The part of `replyWithin` that is spent waiting. The rest is for the reply's way to the host. */
const PATIENCE = 0.96;
/** Notifications in one second. A script can log far faster than a host can read. */
const MAX_RATE = 50;
const MESSAGE_CHARS = 2000;
/** Hosts that reset their timeout on progress get some even from a silent run. */
const HEARTBEAT_MS = 15_000;

export type Presenter = (outcome: Outcome, maxChars: number) => CallToolResult;

/** Answers one request to run a script. With `present`, it gives no task, whose result would have the usual form. */
export async function executeCode(
  caller: Caller,
  input: object | undefined,
  options: RunOptions,
  host: HostLink,
  present?: Presenter,
): Promise<CallToolResult | InputRequiredResult> {
  const { replyWithin, maxOutputChars } = caller.runtime.generation.settings;
  let run: Attended;
  let round: number;
  let code: string;
  try {
    const { request, notes } = acceptArguments(input);
    code = request.code ?? "";
    ({ run, round } = (await returning(caller, host)) ?? {
      run: await caller.submit(request, { ...options, notes, mayBeResent: true }),
      round: 0,
    });
  } catch (error) {
    if (!(error instanceof CodemodeError)) throw error;
    return { content: [{ type: "text", text: error.message }], isError: true };
  }

  // A modern host is asked by a reply, after which it sends the request again.
  const mayRelay = (): boolean =>
    host.era === "modern" && !run.end && run.question !== undefined && canAsk(host, run.question.question);
  const notes = new Set<string>();
  const { signal } = host.mcpReq;
  // An app cannot come back for a run that is still going.
  const watcher = hostWatcher(host, options.isFromApp ? Infinity : replyWithin * 1000 * PATIENCE);
  if (host.era === "legacy" && host.capabilities?.elicitation) watcher.asker = elicitor(host);
  watcher.showElsewhere = (open) => (mayRelay() ? undefined : host.browser?.show(open));
  while (!mayRelay()) {
    await attend(run, watcher);
    const open = mayRelay() ? undefined : run.question;
    const problem = await open?.posted;
    if (!problem || host.browser?.shows(open)) break;
    // Neither the host nor `codemode approve` can put this question, so waiting for an answer is no use.
    notes.add(`The user could not be asked. ${problem}`);
    await open?.answer({ action: "cancel" }, "host");
  }
  watcher.stop();
  // Nobody reads the reply to a cancelled request. The session's next one tells what happened.
  if (signal.aborted) return { content: [] };

  if (!run.end && !run.question && !present && takesTasks(host)) return asTask(run, caller);

  const open = run.end ? undefined : run.question;
  if (open && mayRelay() && round < MAX_ROUNDS) {
    await Promise.all([open.markShown(), run.leave("asking")]);
    return inputRequired({
      inputRequests: { answer: elicitation(open.question, host) },
      requestState: [run.id, open.token, round + 1].join(" "),
    });
  }
  if (open && mayRelay())
    notes.add(`The host can ask no more in this call: send just resume="${run.id}" now.`);
  else if (open && caller.name !== undefined)
    notes.add("This gateway is shared, so `codemode approve` works only for its operator.");

  const report = caller.reportOf(run);
  const outcome = { ...report, notes: [...report.notes, ...notes], isInBrowser: host.browser?.shows(open) };
  await run.markTold();
  const result = (present ?? toolResult)(outcome, maxOutputChars);
  return options.isFromApp ? result : withNewInstructions(result, code, outcome, caller);
}

/** The run that a modern host comes back to. The state is untrusted: only the question's token lets it answer. */
async function returning(
  caller: Caller,
  { mcpReq }: HostLink,
): Promise<{ run: Attended; round: number } | undefined> {
  const [id, token, round] = mcpReq.requestState<string>()?.split(" ") ?? [];
  if (!id || !token) return undefined;
  const run = await caller.find(id);
  const open = run.question;
  if (open?.token === token) await open.answer(answerOf(mcpReq.inputResponses?.answer), "host");
  // The gateway that asked may have ended since.
  return {
    run: run.end ? await caller.submit({ resume: id }, { mayBeResent: true }) : run,
    round: Number(round) || 0,
  };
}

/** Passes a run's logs, and its upstreams' progress, on to the host that waits for it. */
function hostWatcher({ mcpReq }: HostLink, patienceMs: number): Watcher & { stop(): void } {
  const progressToken = mcpReq._meta?.progressToken;
  // Many calls share the host's one token, whose number may only rise, so it counts the notifications.
  let progress = 0;
  let second = { startMs: -Infinity, sent: 0 };

  const hasRoom = (): boolean => {
    if (performance.now() - second.startMs >= 1000) second = { startMs: performance.now(), sent: 0 };
    return ++second.sent <= MAX_RATE;
  };
  const report = (message: string): void => {
    if (progressToken === undefined) return;
    const params = { progressToken, progress: ++progress, message: clip(message, MESSAGE_CHARS) };
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  };
  const heartbeat =
    progressToken === undefined ? undefined : setInterval(() => report("Running"), HEARTBEAT_MS);

  return {
    signal: mcpReq.signal,
    patienceMs,
    onLog(level, message) {
      if (!hasRoom()) return;
      report(message);
      mcpReq.log(level, clip(message, MESSAGE_CHARS), "script").catch(() => {});
    },
    onProgress({ progress: done, total, message }) {
      const amount = total === undefined ? `${done}` : `${done}/${total}`;
      if (hasRoom()) report(message ? `${message} (${amount})` : amount);
    },
    stop: () => clearInterval(heartbeat),
  };
}
