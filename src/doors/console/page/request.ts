export class ApiError extends Error {
  /** 0 where the gateway did not answer. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function isSignedOut(error: unknown): boolean {
  return error instanceof ApiError && error.status === 401;
}

/** One request under the sign-in `session`. With a `body`, it is a POST. Pages use `api`, which knows the sign-in. */
export async function request<Reply>(
  session: string,
  path: string,
  body?: object,
  signal?: AbortSignal,
): Promise<Reply> {
  const response = await fetch(`console/api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${session}`, "content-type": "application/json" },
    body: body && JSON.stringify(body),
    signal,
  }).catch(() => undefined);
  const reply = await response?.json().catch(() => undefined);
  if (response?.ok && reply !== undefined) return reply;
  if (response && reply?.error?.message) throw new ApiError(response.status, reply.error.message);
  throw new ApiError(0, "The gateway does not answer. Check that it is still running.");
}
