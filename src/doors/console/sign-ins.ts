// The page sends its sign-in as a bearer token, which it keeps in its origin's storage. There is no cookie, so no
// other site can act through a visitor's browser, and no other port on this machine is sent the sign-in.
import type { Socket } from "node:net";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { sha256 } from "../../platform/digest.ts";
import type { JsonObject } from "../../platform/json.ts";
import { pastedFault, trimPasted } from "../../platform/pasted.ts";
import { RunStore } from "../../ledger/store.ts";
import type { Vault } from "../../core/store.ts";
import { SIGN_IN_PREFIX, type StoredSignIn } from "../../state/sign-ins.ts";
import type { Identities } from "../http/identity.ts";
import { Refusal } from "../http/refusal.ts";
import type { OidcSignIn } from "./oidc.ts";
import { isOtherUsers } from "./peer.ts";
import { secret } from "./secret.ts";
import type { SignInMethod } from "./views.ts";

const LIFE_MS = FIXED_LIMITS.signInHours * 3_600_000;
/** Long enough for a browser to start, or to ask its user for a profile. */
const BRIEF_LINK_MS = 5 * 60_000;

/** The person at the console. The single user has no name, and may see and answer everything. */
export interface Viewer {
  name: string | undefined;
  isAdmin: boolean;
  isApprover: boolean;
  /** When `codemode callers remove` last named them. What came before that belongs to an earlier holder of the name. */
  removedAt?: number;
}

export class SignIns {
  readonly #gateway: Gateway;
  readonly #identities: Identities | undefined;
  /** The single user's sign-ins end with this process. A team's are in the store, where every replica finds them. */
  readonly #local = new RunStore("memory", () => this.#gateway.settings).vault;
  #link: { digest: string; renew(): void } | undefined;
  /** The digests of the brief links that are unused and have not expired. */
  readonly #briefLinks = new Set<string>();

  /** Without `identities`, it is the single user's console, whatever the `http` settings say. */
  constructor(gateway: Gateway, identities?: Identities) {
    this.#gateway = gateway;
    this.#identities = identities;
  }

  /** Whether it belongs to `serve --http`, so that the `http` settings apply. */
  get isServed(): boolean {
    return this.#identities !== undefined;
  }

  get methods(): SignInMethod[] {
    const { jwt, oidc } = this.#gateway.settings.http;
    return this.#team ? (jwt && oidc ? ["oidc", "token"] : ["token"]) : ["link"];
  }

  /** Gives `show` a link that works once, and another each time that one has been used. */
  offerLinks(consoleUrl: string, show: (link: string) => void): void {
    const code = secret();
    this.#link = { digest: sha256(code), renew: () => this.offerLinks(consoleUrl, show) };
    // A browser sends no fragment to the server, so the code is in no request log.
    show(`${consoleUrl}#/link/${code}`);
  }

  /**
   * A link to one job's questions, for a browser that the gateway starts. Other users of the machine can read a
   * command line. So it works once, for a few minutes, and not from their programs.
   */
  briefLink(consoleUrl: string, job: string): string {
    const code = secret();
    const digest = sha256(code);
    this.#briefLinks.add(digest);
    setTimeout(() => this.#briefLinks.delete(digest), BRIEF_LINK_MS).unref();
    return `${consoleUrl}#/link/${code}?job=${job}`;
  }

  async withLink(code: string, socket: Socket): Promise<string> {
    if (!this.#link && !this.#team) return this.#withBriefLink(code, socket);
    if (this.#team || this.#link?.digest !== sha256(code))
      throw new Refusal(
        401,
        "This link has been used already. Open the newest one that codemode has printed.",
      );
    this.#link.renew();
    return this.#begin(undefined, LIFE_MS);
  }

  /** A JWT's sign-in ends when the JWT does. */
  async withToken(pasted: string): Promise<string> {
    // A token is often copied from a host's config, with the word that precedes it in the header.
    const token = trimPasted(pasted).replace(/^bearer +/i, "");
    const fault = pastedFault(token, "header");
    if (fault) throw new Refusal(400, `This token ${fault}.`);
    const name = await this.#requireTeam().ofToken(token);
    if (Object.hasOwn(this.#gateway.settings.http.tokens, name)) return this.#begin(name, LIFE_MS);
    const { exp = 0 } = (await import("jose")).decodeJwt(token);
    const leftMs = Math.floor(exp * 1000 - Date.now());
    // A JWT passes its check for a few seconds more, since clocks may differ.
    if (leftMs <= 0) throw new Refusal(401, "This token is not accepted: it has expired. Get a new one.");
    return this.#begin(name, Math.min(leftMs, LIFE_MS));
  }

  async beginOidc(redirectUrl: string, mustAsk: boolean): Promise<object> {
    return (await this.#oidc()).begin(redirectUrl, mustAsk);
  }

  async withOidc(address: URL, begun: JsonObject): Promise<string> {
    return this.#begin(await (await this.#oidc()).complete(address, begun), LIFE_MS);
  }

  async viewerOf(session = ""): Promise<Viewer> {
    const stored = await this.#vault.read(keyOf(session));
    const { name, proof, at = 0 }: StoredSignIn = JSON.parse(stored ?? "{}");
    if (proof !== this.#proofOf(name)) throw notSignedIn();
    const removedAt = name === undefined ? undefined : await this.#requireAccess(name, at);
    const { admins, approvers } = this.#gateway.settings.http;
    const isAmong = (names: string[] = []): boolean => name === undefined || names.includes(name);
    return { name, isAdmin: isAmong(admins), isApprover: isAmong(approvers), removedAt };
  }

  async end(session = ""): Promise<void> {
    await this.#vault.take(keyOf(session));
  }

  get #team(): Identities | undefined {
    return this.#identities?.isRequired ? this.#identities : undefined;
  }

  get #vault(): Vault {
    return this.#team ? this.#gateway.store.vault : this.#local;
  }

  #withBriefLink(code: string, socket: Socket): Promise<string> {
    if (isOtherUsers(socket))
      throw new Refusal(401, "This link works only in a browser of the user who runs codemode.");
    if (this.#briefLinks.delete(sha256(code))) return this.#begin(undefined, LIFE_MS);
    const advice = "Run `codemode console` or `codemode approve` in a terminal.";
    throw new Refusal(401, `This link has been used already, or has expired. ${advice}`);
  }

  #requireTeam(): Identities {
    if (this.#team) return this.#team;
    throw new Refusal(401, "This console takes only the link that codemode has printed. Open that.");
  }

  /** Throws if the caller has been removed since they signed in, here or on a replica. Gives the time of an earlier removal. */
  async #requireAccess(name: string, signedInAt: number): Promise<number | undefined> {
    const access = this.#team?.access;
    const removedAt = await access?.removedAt(name);
    if (removedAt !== undefined && signedInAt <= removedAt) throw notSignedIn();
    access?.check(name);
    return removedAt;
  }

  async #oidc(): Promise<OidcSignIn> {
    const team = this.#requireTeam();
    const { jwt, oidc } = this.#gateway.settings.http;
    if (!jwt || !oidc)
      throw new Refusal(404, "This gateway signs people in only with a token. Reload the page.");
    const { OidcSignIn } = await import("./oidc.ts");
    return new OidcSignIn(this.#gateway, team, await team.verifier(), oidc);
  }

  async #begin(name: string | undefined, lifeMs: number): Promise<string> {
    const session = secret();
    const record: StoredSignIn = { name, proof: this.#proofOf(name), at: Date.now() };
    await this.#vault.write(keyOf(session), JSON.stringify(record), lifeMs);
    return session;
  }

  /** A digest of what lets this person in. When an edit changes that, their sign-ins end. */
  #proofOf(name: string | undefined): string {
    const { tokens, jwt } = this.#gateway.settings.http;
    return sha256(
      JSON.stringify([name, name !== undefined && (Object.hasOwn(tokens, name) ? tokens[name] : jwt)]),
    );
  }
}

function notSignedIn(): Refusal {
  return new Refusal(401, "You are not signed in. Sign in again.");
}

function keyOf(session: string): string {
  return SIGN_IN_PREFIX + sha256(session);
}
