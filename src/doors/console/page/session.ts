// A window acts for one person only. The browser holds one sign-in for all its windows, so that a link opens signed
// in. A window remembers whom it shows, and uses that sign-in only after the gateway has said that it is this person's.
// To change the person, the page is loaded again, so nothing that one person typed or began can reach the next.
import type { SessionView } from "../views.ts";
import { isSignedOut, request } from "./request.ts";

/** In `localStorage`: the browser's sign-in. */
const SESSION_KEY = "codemode.session";
/** In `localStorage`: someone was signed out, and the identity provider may still know this browser as theirs. */
const SIGNED_OUT_KEY = "codemode.signed-out";
/** In `sessionStorage`, which outlasts a reload and a visit to a login page: the name that this window shows. */
const PERSON_KEY = "codemode.person";
const RETRY_MS = 1000;
const SIGN_OUT_TIMEOUT_MS = 10_000;

/** The single user's name is "". */
export type SignInState =
  | { kind: "signed in"; view: SessionView }
  | { kind: "signed out" }
  | { kind: "ended"; person: string }
  | { kind: "replaced"; person: string; successor: string }
  | { kind: "unknown"; error: Error }
  | { kind: "leaving" };

let state: SignInState | undefined;
let show: (state: SignInState) => void = () => {};
let ownSession = "";
let retry: number | undefined;

/** The sign-in of the person whom this window shows, or "" if they have none. */
export function session(): string {
  return ownSession;
}

/** Tells `listener` who is signed in, now and after each change. */
export function watchSignIn(listener: (state: SignInState) => void): void {
  show = listener;
  if (state) show(state);
  addEventListener("storage", () => state?.kind !== "signed out" && void checkSignIn());
  // The back button can bring a page back as it was left, after its person has gone.
  addEventListener("pagehide", () => setState({ kind: "leaving" }));
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}

/** Asks the gateway whose sign-in the browser holds, and takes it if it belongs to this window's person. */
export async function checkSignIn(): Promise<void> {
  const held = heldSession();
  try {
    const view = held ? await viewOf(held) : undefined;
    if (held !== heldSession()) return await checkSignIn();
    if (!view) localStorage.removeItem(SESSION_KEY);
    setState(stateWith(view), held);
  } catch (error) {
    if (!state) setState({ kind: "unknown", error: error as Error });
    clearTimeout(retry);
    retry = window.setTimeout(() => void checkSignIn(), RETRY_MS);
  }
}

/** Makes `fresh` the browser's sign-in, and ends the one that it replaces. */
export async function keepSignIn(fresh: string): Promise<void> {
  const replaced = heldSession();
  localStorage.setItem(SESSION_KEY, fresh);
  sessionStorage.removeItem(PERSON_KEY);
  // If this fails, the old sign-in is still of no use, since the browser has dropped the only copy of its secret.
  if (replaced) await end(replaced).catch(() => {});
}

/** Throws, and leaves the person signed in, unless the gateway has ended their sign-in. */
export async function signOut(): Promise<void> {
  const ending = ownSession;
  await end(ending);
  // A poll, or another window, may have noticed the end first and dropped the sign-in already.
  if ([ending, ""].includes(heldSession())) {
    localStorage.removeItem(SESSION_KEY);
    sessionStorage.removeItem(PERSON_KEY);
  }
  loadAgain();
}

export function goOnAs(person: string): void {
  sessionStorage.setItem(PERSON_KEY, person);
  loadAgain();
}

export function loadAgain(): void {
  setState({ kind: "leaving" });
  location.reload();
}

/** Whether the identity provider might take the visitor for someone who used this browser before. */
export function mustProviderAsk(): boolean {
  return heldSession() !== "" || hasSomeoneSignedOut();
}

export function hasSomeoneSignedOut(): boolean {
  return localStorage.getItem(SIGNED_OUT_KEY) !== null;
}

export function noteProviderAsked(): void {
  localStorage.removeItem(SIGNED_OUT_KEY);
}

function heldSession(): string {
  return localStorage.getItem(SESSION_KEY) ?? "";
}

function viewOf(held: string): Promise<SessionView | undefined> {
  return request<SessionView>(held, "session").catch((error: unknown) => {
    if (isSignedOut(error)) return undefined;
    throw error;
  });
}

function stateWith(view: SessionView | undefined): SignInState {
  const person = sessionStorage.getItem(PERSON_KEY);
  if (!view) return person === null ? { kind: "signed out" } : { kind: "ended", person };
  const name = view.name ?? "";
  if (person === null || person === name) return { kind: "signed in", view };
  return { kind: "replaced", person, successor: name };
}

function setState(next: SignInState, held = ""): void {
  if (state?.kind === "leaving") return;
  state = next;
  ownSession = next.kind === "signed in" ? held : "";
  if (next.kind === "signed in") sessionStorage.setItem(PERSON_KEY, next.view.name ?? "");
  show(next);
}

async function end(ending: string): Promise<void> {
  localStorage.setItem(SIGNED_OUT_KEY, "yes");
  await request(ending, "sign-out", {}, AbortSignal.timeout(SIGN_OUT_TIMEOUT_MS));
}
