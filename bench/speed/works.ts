/** The work that every contender does. A wrong `answer` makes it a failure, however fast. */
export const WORKS = {
  first: { title: "Spawn to first result", target: 10, answer: 1 },
  empty: { title: "Empty script", target: 10, answer: 1 },
  calls: { title: "1,000 calls in turn", target: 3, answer: 1000 },
  fanOut: { title: "64 calls of 50 ms at once", target: 1.2, answer: 64 },
  large: { title: "Fetch and sum a 10 MB result", target: 2.5, answer: 450_000 },
};

export type Work = keyof typeof WORKS;

/** Where codemode's time goes. docs/performance.md has the figures. */
export const PROFILES: Record<Work, string> = {
  first: "Most of it is Deno checking, linking and restoring Pyodide's WebAssembly.",
  empty: "Python parses, checks and compiles it, and the SDK checks the request.",
  calls: "Each call crosses two process boundaries each way, and waking a process costs most.",
  fanOut: "The script is checked first, and asyncio makes a task and a future for each call.",
  large: "Most of it is Python's JSON parser. The gateway parses the reply once too.",
};

export const WORK_NAMES = Object.keys(WORKS) as Work[];

/** Milliseconds, or why there are none. */
export type Timing = number | { failure: string };

export interface Result {
  name: string;
  timings: Record<Work, Timing>;
}
