import type { Config, ConfigFile, ConfigProblem } from "../core/config.ts";
import { isPlainValue } from "./plain-values.ts";
import { isSecretName, mayBeSecret, secretsIn } from "./secrets.ts";

/** The files, problems and secrets that are found while a config loads. */
export class Findings {
  readonly #files = new Map<string, ConfigFile>();
  readonly #problems = new Map<string, ConfigProblem>();
  readonly #secrets = new Set<string>();
  /** The values of variables that are known to be no secret. */
  readonly #plain = new Set<string>();
  readonly #secretFiles = new Set<string>();

  file(path: string, state: ConfigFile["state"]): void {
    this.#files.set(path, { path, state });
  }

  problem(problem: ConfigProblem): void {
    this.#problems.set(problem.message, problem);
  }

  /** Keeps what is worth masking in a variable, header or flag of that name. */
  secret(name: string, value: string): void {
    if (this.#plain.has(value) && !isSecretName(name)) return;
    for (const secret of secretsIn(name, value)) this.#secrets.add(secret);
  }

  /** A value from a variable or a referenced file is likely to be secret, so it is masked unless it is plainly not. */
  variable(name: string, value: string): void {
    if (!isSecretName(name) && isPlainValue(name, value)) return void this.#plain.add(value);
    for (const secret of secretsIn(name, value)) this.#secrets.add(secret);
    if (mayBeSecret(value)) this.#secrets.add(value);
  }

  secretFile(path: string): void {
    this.#secretFiles.add(path);
  }

  summary(): Pick<Config, "files" | "problems" | "secrets" | "secretFiles"> {
    return {
      files: [...this.#files.values()],
      problems: [...this.#problems.values()],
      secrets: [...this.#secrets],
      secretFiles: [...this.#secretFiles],
    };
  }
}
