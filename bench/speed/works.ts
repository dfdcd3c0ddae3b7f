/** The work that every contender does. A wrong `answer` makes it a failure, however fast. */
export const WORKS = {
  first: { title: "Spawn to first result", target: 10, answer: 1 },
  empty: { title: "Empty script", target: 10, answer: 1 },
  calls: { title: "1,000 calls in turn", target: 4, answer: 1000 },
  fanOut: { title: "64 calls of 50 ms at once", target: 1.3, answer: 64 },
  large: { title: "Fetch and sum a 10 MB result", target: 3, answer: 450_000 },
};

export type Work = keyof typeof WORKS;

export const WORK_NAMES = Object.keys(WORKS) as Work[];

/** Milliseconds, or why there are none. */
export type Timing = number | { failure: string };

export interface Result {
  name: string;
  timings: Record<Work, Timing>;
}
