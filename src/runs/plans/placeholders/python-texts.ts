// Has Python write a part of a result as an f-string would. The script's own sandbox must not be asked, since it could
// then send something other than what was shown. So this takes a sandbox that never runs a script.
import { CodemodeError } from "../../../core/errors.ts";
import { bareSetup, type Sandbox } from "../../../core/sandbox.ts";
import { parseJson } from "../../../platform/json.ts";
import type { Answered } from "../../decide/call.ts";
import { unwrap } from "../../dispatch/unwrap.ts";
import type { Run } from "../../lifecycle/run.ts";

export class PythonTexts {
  readonly #run: Run;
  #sandbox: Promise<Sandbox> | undefined;
  /** A sandbox does one task at a time. */
  #last: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  constructor(run: Run) {
    this.#run = run;
  }

  of(answered: Answered, path: (string | number)[]): Promise<string> {
    const text = this.#last.then(() => this.#ask(answered, path));
    this.#last = text.catch(() => {});
    return text;
  }

  close(): void {
    this.#isClosed = true;
    this.#sandbox?.then((sandbox) => sandbox.close()).catch(() => {});
  }

  async #ask({ record, result }: Answered, path: (string | number)[]): Promise<string> {
    if (this.#isClosed) throw new CodemodeError("cancelled", "Its run ended before it was sent.");
    const { generation, signal } = this.#run;
    const { pool, settings } = generation;
    const sandbox = await (this.#sandbox ??= pool.take(bareSetup(settings)));
    const service = {
      "run.output": () => {},
      "run.result": () => {
        const reply = unwrap(record.tool, result, settings.maxNesting);
        return { ...reply, result: { ...reply.result, id: record.id } };
      },
    };
    const script = { code: "", maxValueChars: 0, wantsData: false, task: { textOf: record.id, path } };
    const { value, error } = await sandbox.run(script, service, signal);
    if (value) return parseJson(value.text) as string;
    const need = `It needs the result of call #${record.id} as text, which Python could not write`;
    throw new CodemodeError("validation", `${need}: ${error?.text}`);
  }
}
