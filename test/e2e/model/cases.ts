// Makes random cases from a seed. Each choice is dealt from a shuffled deck, so even a few cases meet every kind.
import fc from "fast-check";
import { STEP_KINDS, type Step } from "./scripts.ts";

export const POLICIES = ["no policy", "single approvals", "plans by setting", "plans by request"] as const;
/** How the user answers: with `codemode approve`, or in the form of a host of either era. */
export const ROUTES = ["command", "legacy form", "modern form"] as const;
/** How far the server has come with a request when its mishap strikes. */
export const MOMENTS = ["unapplied", "applied", "answered"] as const;
/** What the user does once a run has been cut off or has failed, before the model goes on. */
export const ASIDES = ["dry run", "move a server", "rotate a token"] as const;
/** How the model goes on when it got no reply: the same script again, `resume` alone, or both. */
export const WAYS_ON = ["resend", "resume", "retry"] as const;

const ANYWHERE = ["kill", "close stdin", "cancel", "edit config"] as const;
export const AT_REQUEST = [...ANYWHERE, "refusal", "503"] as const;
const AT_FORM = [...ANYWHERE, "deny"] as const;
export const AT_QUESTION = [...AT_FORM, "approve twice", "approve and resend"] as const;

export interface Mishap {
  /** It strikes when a server first gets the request with this key, or when a question first shows it. */
  key: string;
  at: "request" | "question";
  event: (typeof AT_REQUEST)[number] | (typeof AT_QUESTION)[number];
  moment: (typeof MOMENTS)[number];
  asides: (typeof ASIDES)[number][];
  wayOn: (typeof WAYS_ON)[number];
  /** The server that an edit moves. */
  server: Step["server"];
}

export interface Case {
  name: string;
  policy: (typeof POLICIES)[number];
  route: (typeof ROUTES)[number];
  steps: Step[];
  mishaps: Mishap[];
}

const STEPS_PER_CASE = 5;

export function casesOf(seed: number, count: number): Case[] {
  const seeds = fc.sample(fc.noBias(fc.integer()), { seed, numRuns: count * 100 });

  function deck<Card>(cards: readonly Card[]): () => Card {
    const shuffled = fc.shuffledSubarray([...cards], { minLength: cards.length });
    let left: Card[] = [];
    return () => {
      if (left.length === 0) left = fc.sample(shuffled, { seed: seeds.shift(), numRuns: 1 })[0]!;
      return left.pop()!;
    };
  }

  const deal = {
    policy: deck(POLICIES),
    route: deck<Case["route"]>(["command", ...ROUTES]),
    kind: deck(STEP_KINDS),
    place: deck(["request", "request", "question", "question", "nowhere"] as const),
    atRequest: deck<Mishap["event"]>(["kill", ...AT_REQUEST]),
    atForm: deck(AT_FORM),
    atQuestion: deck(AT_QUESTION),
    moment: deck(MOMENTS),
    asides: deck<Mishap["asides"]>([[], [], ...ASIDES.map((aside) => [aside]), ["dry run", "move a server"]]),
    wayOn: deck(WAYS_ON),
  };

  function mishapsAt(step: Step, { policy, route }: Pick<Case, "policy" | "route">): Mishap[] {
    const place = deal.place();
    if (place === "nowhere" || step.kind === "append") return [];
    const at = policy === "no policy" || step.kind === "read" ? "request" : place;
    const atQuestion = route === "command" ? deal.atQuestion : deal.atForm;
    const event = at === "request" ? deal.atRequest() : atQuestion();
    const moment = deal.moment();
    return [
      {
        key: step.key,
        at,
        event,
        // A host drops a reply that crosses its cancellation, and MCP gives the gateway no way to learn of that.
        moment: event === "cancel" && moment === "answered" ? "applied" : moment,
        asides: deal.asides(),
        wayOn: deal.wayOn(),
        server: step.server,
      },
    ];
  }

  return Array.from({ length: count }, (_, index) => {
    const name = `s${seed}c${index}`;
    const policy = deal.policy();
    const route = policy === "no policy" ? "command" : deal.route();
    const steps = Array.from({ length: STEPS_PER_CASE }, (_step, at): Step => {
      const kind = deal.kind();
      return { kind, key: `${name}k${at}`, server: kind === "upload" || kind === "download" ? "api" : "crm" };
    });
    return {
      name,
      policy,
      route,
      steps,
      mishaps: steps.flatMap((step) => mishapsAt(step, { policy, route })),
    };
  });
}
