import type { Config, ConfigFile, ConfigProblem } from "../core/config.ts";
import { mayBeSecret, secretsIn } from "./secrets.ts";

/** What one load comes across on its way. */
export class Findings {
  readonly #files = new Map<string, ConfigFile>();
  readonly #problems = new Map<string, ConfigProblem>();
  readonly #secrets = new Set<string>();

  file(path: string, state: ConfigFile["state"]): void {
    this.#files.set(path, { path, state });
  }

  problem(problem: ConfigProblem): void {
    this.#problems.set(problem.message, problem);
  }

  /** Keeps what is worth masking in a variable, header or flag of that name. */
  secret(name: string, value: string): void {
    for (const secret of secretsIn(name, value)) this.#secrets.add(secret);
  }

  /** What is kept out of a config file is likelier to be secret, whatever its name. */
  variable(name: string, value: string): void {
    this.secret(name, value);
    if (mayBeSecret(value)) this.#secrets.add(value);
  }

  summary(): Pick<Config, "files" | "problems" | "secrets"> {
    return {
      files: [...this.#files.values()],
      problems: [...this.#problems.values()],
      secrets: [...this.#secrets],
    };
  }
}
