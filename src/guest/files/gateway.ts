import { NO_BYTES } from "../../core/frames.ts";
import type { Attributes } from "../../core/files.ts";
import { GatewayError, notify, type Reply, request } from "../pipe.ts";
import type { Emscripten, FsAttributes } from "./emscripten.ts";

// The gateway kills a sandbox whose message breaks the schema, so values that a script chooses are checked here first.
const MAX_PATH_CHARS = 4096;
const MAX_TIME_MS = 8e12;

/** The `fs.*` methods, failing as Emscripten expects: any other exception would be fatal to Python. */
export class Gateway {
  readonly #emscripten: Emscripten;

  constructor(emscripten: Emscripten) {
    this.#emscripten = emscripten;
  }

  ask<Result>(method: string, params: object, body = NO_BYTES): Reply<Result> {
    this.#check(params);
    try {
      return request<Result>(`fs.${method}`, params, body);
    } catch (error) {
      throw error instanceof GatewayError ? this.error(String(error.details.errno)) : error;
    }
  }

  /** Does not wait. The gateway takes messages in order, so whatever follows sees its effect. */
  tell(method: string, params: object, body = NO_BYTES): void {
    this.#check(params);
    notify(`fs.${method}`, params, body);
  }

  error(errno: string): Error {
    const { FS, ERRNO_CODES } = this.#emscripten;
    return new FS.ErrnoError(ERRNO_CODES[errno] ?? ERRNO_CODES.EIO ?? 0);
  }

  #check(params: object): void {
    for (const value of Object.values(params)) {
      if (typeof value === "string" && value.length > MAX_PATH_CHARS) throw this.error("ENAMETOOLONG");
      if (typeof value === "number" && !Number.isSafeInteger(value)) throw this.error("EINVAL");
    }
  }
}

/** Undefined where only the owner or the access time would change, which the gateway does not keep. */
export function attributesOf({ mode, size, mtime }: FsAttributes): Attributes | undefined {
  if (size !== undefined) return { size };
  if (mode !== undefined) return { mode: mode & 0o777 };
  return typeof mtime === "number"
    ? { modifiedMs: Math.min(Math.max(0, Math.round(mtime)), MAX_TIME_MS) }
    : undefined;
}
