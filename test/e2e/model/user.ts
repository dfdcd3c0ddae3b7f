// The person at the host and the terminal. They approve only what they have been shown.
import type { Mishap } from "./cases.ts";
import { cutsOff, type Mishaps } from "./mishaps.ts";
import type { Model } from "./model.ts";
import type { Project } from "./project.ts";
import { keysIn } from "./scripts.ts";

interface Notebook {
  diary: string[];
  exercised: Set<string>;
}

export class User {
  /** Set until a second approval has met a new question. */
  #approvesTwice = false;
  readonly #project: Project;
  readonly #model: Model;
  readonly #mishaps: Mishaps;
  readonly #notebook: Notebook;

  constructor(project: Project, model: Model, mishaps: Mishaps, notebook: Notebook) {
    this.#project = project;
    this.#model = model;
    this.#mishaps = mishaps;
    this.#notebook = notebook;
  }

  /** Answers the host's form. */
  async fillIn(question: string): Promise<object> {
    this.#notebook.diary.push(`form: ${question}`);
    const keys = this.#read(question);
    const mishap = this.#mishaps.take("question", keys);
    if (mishap?.event === "deny") return { action: "decline" };
    if (mishap) await this.#mishaps.hold(mishap);
    // Nobody answers the form of a request that is gone.
    if (mishap && cutsOff(mishap)) throw new Error("The form was closed.");
    this.#model.onApproved(keys);
    return { action: "accept", content: { decision: "once" } };
  }

  /** Answers a parked run with `codemode approve`. Says so if the model then sends its script again. */
  async answer(id: string): Promise<"resend" | undefined> {
    const keys = this.#read((await this.#cli("approve", id)).stderr);
    // The run may have ended since the reply.
    if (keys.length === 0) return undefined;
    const mishap = this.#mishaps.take("question", keys);
    const event = mishap?.event;
    if (event === "deny") await this.#cli("approve", id, "--deny");
    // The model cancels the run with its next request.
    if (event === "cancel") void this.#mishaps.hold(mishap!);
    if (event === "deny" || event === "cancel") return undefined;
    if (event === "edit config") await this.#project.move(mishap!.server);
    // The question outlives its gateway, and is approved while none has the run.
    if (event === "kill" || event === "close stdin") await this.#project.endGateway(event);

    this.#model.onApproved(keys);
    await this.#cli("approve", id, "--yes");
    this.#approvesTwice ||= event === "approve twice";
    if (event === "approve and resend") return (await this.#untilAtRest(id)) && "resend";
    if (this.#approvesTwice && (await this.#untilAtRest(id)) === "parked") {
      this.#approvesTwice = false;
      await this.#cli("approve", id, "--yes");
      this.#notebook.exercised.add("a second approval meets the next question");
    }
    return undefined;
  }

  /** The newest run of the script that holds `text`. */
  async findRun(text: string): Promise<string | undefined> {
    const { stdout } = await this.#project.cli("runs", "--json");
    return JSON.parse(stdout).findLast(({ code }: any) => code.includes(`${text}k`))?.id;
  }

  async doAsides(
    { asides, server }: Mishap,
    { code, resume }: { code?: string; resume?: string },
  ): Promise<void> {
    for (const aside of asides) {
      this.#notebook.diary.push(`user: ${aside}`);
      this.#notebook.exercised.add(aside);
      if (aside === "move a server") await this.#project.move(server);
      else if (aside === "rotate a token") this.#project.rotateToken();
      else {
        const hasPlan = resume && (await this.#dryRun("-c", code!, "--resume", resume));
        // A retry may stop before its first write, so the script is then tried by itself.
        if (!hasPlan) await this.#dryRun("-c", code!.slice(code!.indexOf("import")));
      }
    }
  }

  /** Gives whether it showed any write. */
  async #dryRun(...flags: string[]): Promise<boolean> {
    this.#model.onFile(this.#project.lines);
    this.#model.isDryRun = true;
    const { stdout } = await this.#cli("run", "--dry-run", "--yes", ...flags);
    const hasPlan = keysIn(stdout).length > 0;
    if (hasPlan) this.#notebook.exercised.add("a dry run holds writes back");
    this.#model.onFile(this.#project.lines);
    this.#model.isDryRun = false;
    return hasPlan;
  }

  /** Gives the keys of the writes that a question asks about. The unchanged lines of a diff are not among them. */
  #read(question: string): string[] {
    const keys = keysIn(question.replaceAll(/^ +\| [ -].*$/gm, ""));
    this.#model.onFile(this.#project.lines);
    this.#model.onShown(keys);
    return keys;
  }

  /** Waits, without seeing any question, until the run has ended or asks again. Gives nothing if a mishap holds it. */
  async #untilAtRest(id: string): Promise<"parked" | "ended" | undefined> {
    while (!this.#mishaps.due) {
      const { status, reply } = JSON.parse((await this.#project.cli("runs", id, "--json")).stdout);
      if (reply.includes("[Parked")) return "parked";
      if (status !== "running" && status !== "parked") return "ended";
    }
    return undefined;
  }

  async #cli(...args: string[]) {
    const ended = await this.#project.cli(...args);
    this.#notebook.diary.push(`$ codemode ${JSON.stringify(args)}\n${ended.stdout}${ended.stderr}`);
    return ended;
  }
}
