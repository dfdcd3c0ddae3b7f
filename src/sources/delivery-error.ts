export interface DeliveryFault {
  /** False only where the server cannot have acted on the request. */
  mayHaveRun: boolean;
  /** The connection is of no more use, and a new one may work. */
  isLost?: boolean;
  /** Its time ran out. */
  isLate?: boolean;
  /** What other callers may be told in place of the message, where that quotes what was said to this one. */
  causeForAll?: string;
  /** The HTTP status. */
  status?: number;
  /** Set where the server gave no answer at all, or did not take the credentials. */
  shows?: "unreachable" | "refused";
}

/** A request got no answer. The message continues a sentence that starts with the server's name. */
export class DeliveryError extends Error {
  readonly fault: DeliveryFault;

  constructor(message: string, fault: DeliveryFault, options?: ErrorOptions) {
    super(message, options);
    this.fault = fault;
  }
}

/** The server cannot have acted on the request. */
export function notRun(message: string, cause?: unknown): DeliveryError {
  return new DeliveryError(message, { mayHaveRun: false }, { cause });
}

/** The server may have acted on the request. */
export function maybeRun(message: string, cause?: unknown): DeliveryError {
  return new DeliveryError(message, { mayHaveRun: true }, { cause });
}

/** The server gave no answer at all. */
export function unanswered(
  message: string,
  { mayHaveRun, cause }: { mayHaveRun: boolean; cause?: unknown },
): DeliveryError {
  return new DeliveryError(message, { mayHaveRun, shows: "unreachable" }, { cause });
}

/** The server gave no answer in the time that the request had. */
export function tooLate(message: string): DeliveryError {
  return new DeliveryError(message, { mayHaveRun: true, shows: "unreachable", isLate: true });
}
