import { CodemodeError } from "../../core/errors.ts";
import { errnoOf } from "../../platform/errors.ts";

const REASONS: Record<string, string> = {
  EACCES: "permission denied",
  EEXIST: "it already exists",
  EINVAL: "it is not valid here",
  EISDIR: "it is a folder",
  ELOOP: "too many levels of links",
  ENAMETOOLONG: "the path is too long",
  ENOENT: "no such file or folder",
  ENOSPC: "the disk is full",
  ENOTDIR: "not a folder",
  ENOTEMPTY: "the folder is not empty",
};

/** A failure that any file system could give. */
export function osError(errno: string, path: string, options?: ErrorOptions): CodemodeError {
  return new CodemodeError("os", `${path}: ${REASONS[errno] ?? errno}.`, { errno }, options);
}

/** A failure by a rule of ours, which its errno alone does not explain. */
export function refusal(errno: string, message: string): CodemodeError {
  return new CodemodeError("os", message, { errno, refused: true });
}

/** Replaces Node's message, which would show the script a host path. */
export function withGuestPath(error: unknown, path: string): unknown {
  const errno = errnoOf(error);
  return errno ? osError(errno, path, { cause: error }) : error;
}
