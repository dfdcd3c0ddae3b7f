// A caller's secrets reach the store only sealed with AES-256-GCM. The seal covers the row's key, which names the
// caller and the server, so a row that is copied to another caller does not open.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import type { Entry } from "../core/caller-values.ts";
import { CodemodeError, configError } from "../core/errors.ts";
import type { Login, LoginKeeper } from "../core/login.ts";
import type { Vault } from "../core/store.ts";
import { sha256 } from "../platform/digest.ts";

const VERSION = "1";
const PREFIX = "account ";
const CIPHER = "aes-256-gcm";

export interface Account extends Login {
  /** It is new each time that the caller connects. */
  id?: string;
  connectedAt?: number;
  values?: Record<string, string>;
}

/** One caller's account at one server. */
export class AccountStore implements LoginKeeper {
  readonly key: string;
  readonly #vault: Vault;
  readonly #secretKeys: () => string[] | undefined;

  /** If the entry is pointed at another origin or program, the account does not follow it there. */
  constructor(
    vault: Vault,
    secretKeys: () => string[] | undefined,
    caller: string | undefined,
    entry: Entry,
  ) {
    const { name, transport } = entry;
    const place = transport.type === "stdio" ? transport.command : new URL(transport.url).origin;
    this.key = PREFIX + sha256(JSON.stringify([caller, name, place]));
    this.#vault = vault;
    this.#secretKeys = secretKeys;
  }

  /** One that none of the keys opens counts as missing. It stays until the caller connects again. */
  async read(): Promise<Account> {
    const secretKeys = required(this.#secretKeys());
    return unseal<Account>(await this.#vault.read(this.key), this.key, secretKeys) ?? {};
  }

  update(change: (account: Account) => Promise<Account | undefined> | Account | undefined): Promise<void> {
    return this.#vault.exclusively(this.key, async () => {
      const account = await change(await this.read());
      if (account) await this.#vault.write(this.key, seal(account, this.key, required(this.#secretKeys())));
    });
  }

  /** A refresh that is under way ends first, or it would bring the account back. */
  async remove(): Promise<void> {
    await this.#vault.exclusively(this.key, () => this.#vault.take(this.key));
  }
}

/** Seals every account with the first key, after which the other keys can go. */
export async function resealAccounts(
  vault: Vault,
  secretKeys: string[],
): Promise<{ resealed: number; unreadable: number }> {
  const counts = { resealed: 0, unreadable: 0 };
  for (const key of await vault.keys(PREFIX)) {
    if (unseal(await vault.read(key), key, secretKeys.slice(0, 1))) continue;
    await vault.exclusively(key, async () => {
      const account = unseal<Account>(await vault.read(key), key, secretKeys);
      if (account) await vault.write(key, seal(account, key, secretKeys));
      counts[account ? "resealed" : "unreadable"]++;
    });
  }
  return counts;
}

export function seal(value: object, key: string, [secretKey]: string[]): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv(CIPHER, derived(secretKey!, key), nonce);
  const sealed = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
  return [VERSION, ...[nonce, cipher.getAuthTag(), sealed].map((part) => part.toString("base64url"))].join(
    ".",
  );
}

export function unseal<Value>(
  text: string | undefined,
  key: string,
  secretKeys: string[],
): Value | undefined {
  if (text === undefined) return undefined;
  const [version, ...parts] = text.split(".");
  if (version !== VERSION)
    throw new CodemodeError(
      "store",
      "An account was stored by a newer version of codemode. Upgrade codemode.",
    );
  const [nonce, tag, sealed] = parts.map((part) => Buffer.from(part, "base64url"));
  for (const secretKey of secretKeys) {
    try {
      const decipher = createDecipheriv(CIPHER, derived(secretKey, key), nonce!, { authTagLength: 16 });
      decipher.setAuthTag(tag!);
      return JSON.parse(Buffer.concat([decipher.update(sealed!), decipher.final()]).toString());
    } catch {
      // The next key may be the one that sealed it.
    }
  }
  return undefined;
}

export function required(secretKeys: string[] | undefined): string[] {
  if (secretKeys?.length) return secretKeys;
  const advice = 'Put a key from `openssl rand -hex 32` in "http.secretKeys".';
  throw configError(`Callers' accounts cannot be kept without a key to encrypt them. ${advice}`);
}

function derived(secretKey: string, key: string): Buffer {
  return Buffer.from(hkdfSync("sha256", secretKey, "codemode", key, 32));
}
