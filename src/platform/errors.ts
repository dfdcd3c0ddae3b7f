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
