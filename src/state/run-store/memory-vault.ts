import type { Vault } from "../../core/run-store.ts";

export class MemoryVault implements Vault {
  readonly #rows = new Map<string, { text: string; expiresAt: number }>();
  readonly #lines = new Map<string, Promise<unknown>>();

  async read(key: string): Promise<string | undefined> {
    return this.#current().get(key)?.text;
  }

  async write(key: string, text: string, lifeMs = Infinity): Promise<void> {
    this.#current().set(key, { text, expiresAt: Date.now() + lifeMs });
  }

  async take(key: string): Promise<string | undefined> {
    const text = this.#current().get(key)?.text;
    this.#rows.delete(key);
    return text;
  }

  async keys(prefix: string): Promise<string[]> {
    return [...this.#current().keys()].filter((key) => key.startsWith(prefix));
  }

  exclusively<T>(key: string, work: () => Promise<T>): Promise<T> {
    const result = Promise.allSettled([this.#lines.get(key)]).then(work);
    this.#lines.set(key, result);
    return result;
  }

  #current(): Map<string, { text: string; expiresAt: number }> {
    for (const [key, { expiresAt }] of this.#rows) if (expiresAt <= Date.now()) this.#rows.delete(key);
    return this.#rows;
  }
}
