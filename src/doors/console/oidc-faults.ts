// A sign-in that fails has two readers. The visitor can only try again or ask, and may be a stranger, so they learn
// nothing of the set-up. The operator finds the cause, and the setting to look at, in the log.
import type { Gateway } from "../../gateway/gateway.ts";
import { masker } from "../../platform/mask.ts";
import { clip, printable } from "../../platform/text.ts";
import { providerFault } from "../http/provider.ts";
import { Refusal } from "../http/refusal.ts";

const MAX_CAUSE_CHARS = 400;
const ASK = "ask the gateway's operator, whose log has the cause";

const STEPS = {
  discovery: { place: "discovery", check: '"http.jwt.issuer"' },
  login: { place: "login page", check: 'what the provider allows the client in "http.oidc.clientId"' },
  token: {
    place: "token endpoint",
    check: '"http.oidc.clientId", "http.oidc.clientSecret" and "http.publicUrl"',
  },
  signature: { place: "keys", check: '"http.jwt.issuer" and "http.jwt.jwksUrl"' },
  userinfo: { place: "userinfo endpoint", check: '"http.jwt.callerClaim", for which it was asked' },
};

const REASONS = {
  "not asked": {
    visitor: "Your identity provider did not ask who you are. Sign out there, and then sign in here again.",
    operator: 'The provider in "http.jwt.issuer" ignored prompt=login, and answered with an earlier login.',
  },
  "no name": {
    visitor: `Your identity provider did not give the name that this gateway knows people by. Please ${ASK}.`,
    operator: 'Neither the ID token nor userinfo has the claim that "http.jwt.callerClaim" names.',
  },
};

export type Step = keyof typeof STEPS;

/** Logs that the provider failed or refused at `step`, and gives what the visitor is told. */
export function failedAtProvider({ config, settings, log }: Gateway, step: Step, error: unknown): Refusal {
  // Whoever made it has logged its cause.
  if (error instanceof Refusal) return error;
  const { place, check } = STEPS[step];
  const mask = masker([...config.secrets, settings.http.oidc?.clientSecret ?? ""]);
  // A stranger can make up the text of a login page's refusal.
  const cause = clip(printable(mask(providerFault(error))).replaceAll("\n", " "), MAX_CAUSE_CHARS);
  const level = step === "login" ? "warning" : "error";
  log(level, `A sign-in failed at the identity provider's ${place}: ${cause}. Check ${check}.`);
  const next = `Try again. If that does not help, ${ASK}.`;
  if (step === "login") return new Refusal(401, `Your identity provider did not let you in. ${next}`);
  return new Refusal(502, `Signing in through your identity provider failed. ${next}`);
}

/** The same, where the provider has answered, but not with a caller who may come in. */
export function turnedAway({ log }: Gateway, reason: keyof typeof REASONS): Refusal {
  log("warning", `A sign-in was refused. ${REASONS[reason].operator}`);
  return new Refusal(403, REASONS[reason].visitor);
}
