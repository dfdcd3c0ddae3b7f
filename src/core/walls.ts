// What the gateway and the Linux launcher say to each other.

/** The launcher's first argument, as JSON. The others are the arguments of the Deno that it becomes. */
export interface KernelWalls {
  /** Which walls to raise. */
  landlock: boolean;
  seccomp: boolean;
  rlimits: boolean;
  read: string[];
  write: string[];
  hasNetwork: boolean;
  dataBytes: number;
}

/** Here the launcher writes which walls went up, as JSON. It closes it before any other code runs. */
export const REPORT_DESCRIPTOR = 3;
