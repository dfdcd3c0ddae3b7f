import { rmSync } from "node:fs";
import { join } from "node:path";
import { readRecord, writeFileAtomic } from "../platform/atomic-file.ts";
import { configError } from "../core/errors.ts";
import { withLock } from "../platform/lock.ts";
import type { Login, LoginKeeper } from "../core/login.ts";
import { userFolders } from "../platform/paths.ts";
import type { Remote } from "../core/remote.ts";
import { ownSchema } from "../validation/own-schemas.ts";
import { sha256 } from "../platform/digest.ts";

const VERSION = 1;

/** One server's login, in a private file that every codemode process of the user shares. */
export class LoginStore implements LoginKeeper {
  readonly #path: string;

  constructor({ name, transport }: Remote) {
    // The name counts, so that two entries for one URL can be two accounts.
    const key = sha256(JSON.stringify([name, transport.url]));
    this.#path = join(userFolders().state, "logins", `${key}.json`);
  }

  /** A file or a part of it that is damaged counts as missing, and the next login replaces it. */
  read(): Login {
    const stored = readRecord(this.#path);
    if (!stored) return {};
    if (stored.version !== VERSION) {
      const advice = "Upgrade codemode, or remove it with `codemode logout`.";
      throw configError(`The login in ${this.#path} has an unknown format. ${advice}`);
    }
    const { grant, challenge }: Login = stored;
    return { grant: ifWhole(grant, "tokens"), challenge: ifWhole(challenge, "challenge") };
  }

  update(change: (login: Login) => Promise<Login | undefined> | Login | undefined): Promise<void> {
    return withLock(`${this.#path}.lock`, undefined, async () => {
      const login = await change(this.read());
      if (login) writeFileAtomic(this.#path, JSON.stringify({ version: VERSION, ...login }));
    });
  }

  /** Whether there was a login to remove. A refresh under way ends first, or it would bring the login back. */
  async remove(): Promise<boolean> {
    const stored = readRecord(this.#path);
    await withLock(`${this.#path}.lock`, undefined, async () => rmSync(this.#path, { force: true }));
    return stored !== undefined && (stored.grant !== undefined || stored.version !== VERSION);
  }
}

function ifWhole<Part>(part: Part | undefined, definition: string): Part | undefined {
  return part && ownSchema("stored/login.json", `#/$defs/${definition}`)(part).length === 0
    ? part
    : undefined;
}
