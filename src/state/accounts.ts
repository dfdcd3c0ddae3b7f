// A caller's secrets reach the store only sealed with AES-256-GCM. The seal covers the row's key, which names the
// caller and the server, so a row that is copied to another caller does not open. After the sealed part comes a label,
// which says whose row it is to someone who has no key. Rows of version 0.1.0 have no label.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import type { Entry } from "../core/caller-values.ts";
import { CodemodeError, configError } from "../core/errors.ts";
import type { Login, LoginKeeper } from "../core/login.ts";
import type { Vault } from "../core/store.ts";
import { sha256 } from "../platform/digest.ts";
import { jsonIn } from "../platform/json.ts";

const VERSION = "1";
export const ACCOUNT_PREFIX = "account ";
/** The rows of OAuth logins that have begun, and are not complete. */
export const LOGIN_PREFIX = "login ";
const CIPHER = "aes-256-gcm";

export interface Account extends Login {
  /** It is new each time that the caller connects. */
  id?: string;
  connectedAt?: number;
  values?: Record<string, string>;
}

export interface Label {
  caller: string | undefined;
  /** When the caller stored the row, in milliseconds since 1970. */
  at: number;
}

/** If the entry is pointed at another origin or program, the account does not follow it there. */
export function accountKey(caller: string | undefined, { name, transport }: Entry): string {
  const place = transport.type === "stdio" ? transport.command : new URL(transport.url).origin;
  return ACCOUNT_PREFIX + sha256(JSON.stringify([caller, name, place]));
}

/** One caller's account at one server. */
export class AccountStore implements LoginKeeper {
  readonly key: string;
  readonly #vault: Vault;
  readonly #caller: string | undefined;
  readonly #secretKeys: () => string[] | undefined;

  constructor(
    vault: Vault,
    secretKeys: () => string[] | undefined,
    caller: string | undefined,
    entry: Entry,
  ) {
    this.key = accountKey(caller, entry);
    this.#caller = caller;
    this.#vault = vault;
    this.#secretKeys = secretKeys;
  }

  /** One that none of the keys opens counts as missing. It stays until the caller connects again. */
  async read(): Promise<Account> {
    const secretKeys = required(this.#secretKeys(), this.#caller);
    const text = await this.#vault.read(this.key);
    if (text === undefined) return {};
    const account = unseal<Account>(text, this.key, secretKeys);
    const isDisowned = !labelOf(text) && (await this.#vault.read(disownedKey(this.#caller))) !== undefined;
    return isDisowned ? {} : (account ?? {});
  }

  update(change: (account: Account) => Promise<Account | undefined> | Account | undefined): Promise<void> {
    return this.#vault.exclusively(this.key, async () => {
      const account = await change(await this.read());
      if (!account) return;
      const label = { caller: this.#caller, at: Date.now() };
      await this.#vault.write(
        this.key,
        seal(account, this.key, required(this.#secretKeys(), this.#caller), label),
      );
    });
  }

  /** A refresh that is under way ends first, or it would bring the account back. */
  async remove(): Promise<void> {
    await this.#vault.exclusively(this.key, () => this.#vault.take(this.key));
  }
}

/**
 * A row with no label cannot be found once its entry has left the config, and the entry may come back. After this,
 * no such row opens for this name.
 */
export function disownUnlabelled(vault: Vault, caller: string): Promise<void> {
  return vault.write(disownedKey(caller), "");
}

function disownedKey(caller: string | undefined): string {
  return `disowned ${sha256(JSON.stringify([caller]))}`;
}

/** Seals every account with the first key, after which the other keys can go. */
export async function resealAccounts(
  vault: Vault,
  secretKeys: string[],
): Promise<{ resealed: number; unreadable: number }> {
  const counts = { resealed: 0, unreadable: 0 };
  for (const key of await vault.keys(ACCOUNT_PREFIX)) {
    if (unseal(await vault.read(key), key, secretKeys.slice(0, 1))) continue;
    await vault.exclusively(key, async () => {
      const text = await vault.read(key);
      if (text === undefined) return;
      const account = unseal<Account>(text, key, secretKeys);
      if (account) await vault.write(key, seal(account, key, secretKeys, labelOf(text)));
      counts[account ? "resealed" : "unreadable"]++;
    });
  }
  return counts;
}

export function seal(value: object, key: string, [secretKey]: string[], label: Label | undefined): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv(CIPHER, derived(secretKey!, key), nonce);
  const sealed = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
  const parts = [nonce, cipher.getAuthTag(), sealed];
  if (label) parts.push(Buffer.from(JSON.stringify(label)));
  return [VERSION, ...parts.map((part) => part.toString("base64url"))].join(".");
}

export function labelOf(text: string): Label | undefined {
  const [, , , , label] = text.split(".");
  return label === undefined
    ? undefined
    : (jsonIn(Buffer.from(label, "base64url").toString()) as Label | undefined);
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

/** A team's `caller` cannot change the config, so they are not told of the setting. The gateway's log has it. */
export function required(secretKeys: string[] | undefined, caller?: string): string[] {
  if (secretKeys?.length) return secretKeys;
  if (caller !== undefined)
    throw configError(
      "This gateway is not set up to keep accounts. Ask its operator, whose log has the cause.",
    );
  const advice = 'Put a key from `openssl rand -hex 32` in "http.secretKeys".';
  throw configError(`Callers' accounts cannot be kept without a key to encrypt them. ${advice}`);
}

function derived(secretKey: string, key: string): Buffer {
  return Buffer.from(hkdfSync("sha256", secretKey, "codemode", key, 32));
}
