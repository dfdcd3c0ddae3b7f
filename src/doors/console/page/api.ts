import { useCallback, useEffect, useState } from "preact/hooks";
import { ApiError, isSignedOut, request } from "./request.ts";
import { checkSignIn, session } from "./session.ts";

const POLL_MS = 1000;
const HIDDEN_POLL_MS = 10_000;
/** After a slow reply, such as to a search of a large store, the page waits this many times as long. */
const REST_FACTOR = 10;
const OVERDUE_MS = 10_000;
const OVERDUE = new ApiError(0, "The gateway has not answered yet, so this page may be out of date.");

/** A request as the person whom this window shows. With a `body`, it is a POST. */
export async function api<Reply>(path: string, body?: object): Promise<Reply> {
  const used = session();
  try {
    return await request<Reply>(used, path, body);
  } catch (error) {
    if (!used || !isSignedOut(error)) throw error;
    await checkSignIn();
    if ([used, ""].includes(session())) throw error;
    // The same person has just signed in again in another window.
    return api(path, body);
  }
}

export interface Loaded<Reply> {
  /** The last good reply stays while the gateway cannot be reached. */
  data?: Reply;
  error?: ApiError;
  reload(): void;
}

/** The reply at `path`, which is asked for again for as long as `isLive` says that it may change. */
export function useLive<Reply>(path: string, isLive: (reply: Reply) => boolean = () => true): Loaded<Reply> {
  const [state, setState] = useState<Omit<Loaded<Reply>, "reload">>({});
  const [round, setRound] = useState(0);
  const reload = useCallback(() => setRound((last) => last + 1), []);
  useEffect(() => {
    let timer: number | undefined;
    let isWanted = true;
    const look = async (): Promise<void> => {
      const startMs = performance.now();
      // A gateway that hangs gives no error. The request goes on, since it may only be slow.
      const overdue = window.setTimeout(() => {
        if (isWanted) setState(({ data }) => ({ data, error: OVERDUE }));
      }, OVERDUE_MS);
      try {
        const data = await api<Reply>(path);
        if (isWanted) setState({ data });
        if (!isLive(data)) return document.removeEventListener("visibilitychange", reload);
      } catch (error) {
        if (isWanted) setState(({ data }) => ({ data, error: error as ApiError }));
        // Asking again would get the same refusal, and put a line in the gateway's log each second.
        if ([401, 404].includes((error as ApiError).status)) return;
      } finally {
        clearTimeout(overdue);
      }
      const restMs = Math.min(Math.max(POLL_MS, REST_FACTOR * (performance.now() - startMs)), HIDDEN_POLL_MS);
      if (isWanted) timer = window.setTimeout(() => void look(), document.hidden ? HIDDEN_POLL_MS : restMs);
    };
    void look();
    document.addEventListener("visibilitychange", reload);
    return () => {
      isWanted = false;
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", reload);
    };
  }, [path, round]);
  return { ...state, reload };
}

export interface Action {
  isBusy: boolean;
  error?: Error;
  run(work: () => Promise<unknown>): void;
}

/** Something that a button does. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false });
  const run = (work: () => Promise<unknown>): void => {
    setState({ isBusy: true });
    work().then(
      () => setState({ isBusy: false }),
      (error: Error) => setState({ isBusy: false, error }),
    );
  };
  return { ...state, run };
}
