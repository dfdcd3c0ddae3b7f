export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The POSIX name that Node gives a failed system call. */
export function errnoOf(error: unknown): string | undefined {
  return error instanceof Error && "errno" in error && "code" in error ? String(error.code) : undefined;
}

/** What `work` gives, or undefined if it throws. It is for work whose failure is an ordinary answer. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** The innermost cause. A name with several addresses fails once for each, and the first stands for all. */
export function rootCause(error: unknown): NodeJS.ErrnoException {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  if (!(error instanceof Error)) return new Error(String(error));
  return error.cause instanceof Error ? rootCause(error.cause) : error;
}
