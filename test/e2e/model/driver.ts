// Takes one case to its end, as a careful model and its user would. They go by what replies and the command line say,
// and never look into the store. They look at a server only for a write that a reply has named as unknown.
import type { Case, Mishap } from "./cases.ts";
import { cutsOff, Mishaps } from "./mishaps.ts";
import { Model } from "./model.ts";
import { Project } from "./project.ts";
import { answerOf, keysIn, scriptOf } from "./scripts.ts";
import { type Server, startServers } from "./servers.ts";
import { User } from "./user.ts";

const MAX_REQUESTS = 30;

type Request = { code?: string; resume?: string; cancel?: boolean; plan?: boolean };

export class Driver {
  readonly model: Model;
  /** All that was said and done, for the message of a case that fails. */
  readonly diary: string[] = [];
  /** The kinds of thing that really happened. */
  readonly exercised = new Set<string>();
  readonly #case: Case;
  readonly #mishaps: Mishaps;
  #project!: Project;
  #user!: User;
  /** The id of the job, once a reply or `codemode runs` has given it. */
  #id: string | undefined;
  /** Whether the run goes on by itself, so that giving up a request does not cancel it. */
  #isLeft = false;
  readonly #acknowledgements = new Set<string>();
  readonly #found = new Map<string, string>();
  readonly #followedUp = new Set<Mishap>();

  constructor(given: Case) {
    this.#case = given;
    this.model = new Model(given);
    this.#mishaps = new Mishaps(given.mishaps, this.model);
  }

  async drive(store: string | undefined): Promise<void> {
    const { route } = this.#case;
    const origin = await startServers((arrival, respond) => {
      this.diary.push(`server: ${JSON.stringify(arrival)}`);
      this.model.onFile(this.#project.lines);
      return this.#mishaps.serve(arrival, respond);
    });
    this.#project = new Project(this.#case, origin, store, {
      era: route === "modern form" ? "modern" : "legacy",
      elicit: route === "command" ? undefined : ({ message }) => this.#user.fillIn(message),
    });
    this.#user = new User(this.#project, this.model, this.#mishaps, this);
    try {
      let request: Request | undefined = this.#withScript();
      for (let sent = 0; request && this.model.faults.size === 0; sent++) {
        if (sent === MAX_REQUESTS) this.model.faults.add("stuck: the replies lead to no end");
        else request = await this.#nextAfter(await this.#send(request));
      }
    } finally {
      await this.#project.endGateway("kill");
    }
    for (const { event, at, moment } of this.#mishaps.happened) {
      this.exercised.add(`${event} at a ${at}`).add(event);
      if (at === "request" && event !== "refusal" && event !== "edit config") this.exercised.add(moment);
    }
  }

  #withScript(resume?: string): Request {
    const code = [...this.#acknowledgements, scriptOf(this.#case.steps, this.#found)].join("\n");
    return { code, resume, plan: this.#case.policy === "plans by request" || undefined };
  }

  /** Gives the reply, or nothing if a mishap cut it off. */
  async #send(request: Request): Promise<string | undefined> {
    if (!this.#project.hasGateway) this.model.aim = this.#project.targets;
    const { client, execute } = await this.#project.host();
    this.diary.push(`request: ${JSON.stringify(request)}`);
    this.#id = request.resume;
    if (request.code) this.#isLeft = false;
    const cancelling = new AbortController();
    let reply = execute(request, { signal: cancelling.signal }).catch(() => undefined);
    for (;;) {
      await Promise.race([reply, this.#mishaps.untilDue()]);
      const mishap = this.#mishaps.due;
      if (!mishap) break;
      this.diary.push(`strike: ${mishap.event}`);
      if (mishap.event === "kill" || mishap.event === "close stdin")
        await this.#project.endGateway(mishap.event);
      else if (mishap.event === "edit config") await this.#project.move(mishap.server);
      else if (this.#isLeft) await (reply = execute({ resume: this.#id, cancel: true }));
      else {
        cancelling.abort();
        // The gateway reads its messages in order, so it has seen the cancellation when it answers this.
        await client.listTools();
      }
      this.#mishaps.onStruck();
      if (cutsOff(mishap)) break;
    }
    const text = (await reply)?.text;
    this.diary.push(`reply: ${text}`);
    this.model.onFile(this.#project.lines);
    return text;
  }

  /** What to send next, or nothing once the script has succeeded. */
  async #nextAfter(reply: string | undefined): Promise<Request | undefined> {
    if (reply === undefined) return this.#afterSilence();
    if (reply.startsWith("finished")) {
      this.model.onSuccess();
      return undefined;
    }
    // Notes on earlier runs come first, so the last id is this run's.
    const id = (this.#id = [...reply.matchAll(/resume="(\w+)"/g)].at(-1)?.[1] ?? this.#id);
    this.model.onCalledFinished(keysIn(/writes? finished: .*/.exec(reply)?.[0] ?? ""));

    if (reply.includes("[Parked")) {
      this.#isLeft = true;
      return (await this.#user.answer(id!)) === "resend" ? this.#withScript() : { resume: id };
    }
    if (/is busy|Still running|has not ended|still going|To get its result/.test(reply)) {
      this.#isLeft = true;
      return { resume: id };
    }

    const moved = /"(\w+)" is not the server that it used/.exec(reply)?.[1];
    if (moved) {
      this.exercised.add("a moved server is refused");
      await this.#project.move(moved as Server);
    }
    if (reply.includes("This same script was sent before")) this.exercised.add("a repeat is refused");
    this.#lookIntoUnknown(reply);
    await this.#followUp();
    // A failure that gives no id has left nothing that a retry must spare.
    return this.#withScript(moved || reply.includes("resume=") ? id : undefined);
  }

  async #afterSilence(): Promise<Request> {
    const { wayOn, event, at } = this.#mishaps.happened.findLast(cutsOff)!;
    const id = (this.#id ??= await this.#user.findRun(this.#case.name));
    // A modern host has no request open while it shows a form, so giving that up leaves the run parked.
    const staysParked = this.#case.route === "modern form" && event === "cancel" && at === "question";
    if (!staysParked) await this.#followUp();
    this.exercised.add(wayOn);
    if (wayOn === "resend" || !id) return this.#withScript();
    return wayOn === "resume" ? { resume: id } : this.#withScript(id);
  }

  /** Leaves out each write of unknown outcome that did happen, and acknowledges them all. */
  #lookIntoUnknown(reply: string): void {
    const named = keysIn(reply.match(/(with an unknown outcome|Outcome unknown).*/g)?.join("\n") ?? "");
    const lines = reply.match(/codemode\.acknowledge\(\d+\)/g) ?? [];
    if (named.length === 0 || lines.length === 0) return;
    for (const key of named) {
      const write = this.model.applied.get(key);
      if (write) this.#found.set(key, answerOf(write.target, key));
      this.exercised.add(write ? "an unknown write is left out" : "an unknown write is sent again");
    }
    for (const line of lines) this.#acknowledgements.add(line);
  }

  /** Call it when no run is going. The user does what the mishaps so far have left for then. */
  async #followUp(): Promise<void> {
    this.#isLeft = false;
    for (const mishap of this.#mishaps.happened.filter((each) => !this.#followedUp.has(each))) {
      this.#followedUp.add(mishap);
      await this.#user.doAsides(mishap, this.#withScript(this.#id));
    }
    this.model.aim = this.#project.targets;
  }
}
