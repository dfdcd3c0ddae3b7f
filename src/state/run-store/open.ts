import { join } from "node:path";
import { messageOf } from "../../platform/errors.ts";
import type { Log } from "../../core/log.ts";
import { userFolders } from "../../platform/paths.ts";
import type { RunStore } from "../../core/run-store.ts";
import type { Settings } from "../../core/settings.ts";
import { MemoryRunStore } from "./memory.ts";
import type { Parts } from "./sql.ts";

export const sqliteFile = (): string => join(userFolders().state, "store", "runs.sqlite");

/** The store that the settings name at this moment. Later edits change only its retention. */
export function openStore(settings: () => Settings, log: Log): RunStore {
  const { store, audit } = settings();
  return store === "memory" || (store === undefined && !audit)
    ? new MemoryRunStore()
    : sqlStore(store, settings, log);
}

/** Nothing is loaded or opened before the first use. */
export function sqlStore(url: string | undefined, settings: () => Settings, log: Log): RunStore {
  const file = sqliteFile();
  let loading: Promise<Parts> | undefined;
  let notices: string[] = [];
  const parts = async (): Promise<Parts> => {
    const loaded = await (loading ??= import("./sql.ts").then(({ openParts }) =>
      openParts(url, file, settings, log),
    ));
    ({ notices } = loaded.connection.database);
    return loaded;
  };
  return {
    save: async (...args) => (await parts()).runs.save(...args),
    latestTry: async (...args) => (await parts()).runs.latestTry(...args),
    calls: async (journal) => (await parts()).runs.calls(journal),
    list: async (filter) => (await parts()).runs.list(filter),
    post: async (...args) => (await parts()).questions.post(...args),
    withdraw: async (...args) => (await parts()).questions.withdraw(...args),
    questions: async () => (await parts()).questions.questions(),
    answer: async (...args) => (await parts()).questions.answer(...args),
    async problems() {
      const { connection } = await parts();
      return connection
        .use("write", async () => connection.database.problems())
        .catch((error: unknown) => [messageOf(error)]);
    },
    async close() {
      const loaded = await loading?.catch(() => undefined);
      loaded?.questions.close();
      await loaded?.connection.close();
    },
    vault: {
      read: async (key) => (await parts()).vault.read(key),
      write: async (...args) => (await parts()).vault.write(...args),
      take: async (key) => (await parts()).vault.take(key),
      keys: async (prefix) => (await parts()).vault.keys(prefix),
      exclusively: async (key, work) => (await parts()).vault.exclusively(key, work),
    },
    lasting: {
      isRemote: url !== undefined,
      takeNotices: () => notices.splice(0).map((notice) => (log("warning", notice), notice)),
      watch(journal, onChange) {
        const watching = parts().then(
          ({ connection }) => connection.watch(journal, onChange),
          () => undefined,
        );
        return () => void watching.then((unwatch) => unwatch?.());
      },
      cancel: async (run) => (await parts()).runs.cancel(run),
      isCancelled: async (id) => (await parts()).runs.isCancelled(id),
      takeUnanswered: async (...args) => (await parts()).runs.takeUnanswered(...args),
      takeAnswer: async (...args) => (await parts()).questions.takeAnswer(...args),
      expectVariables: async (...args) => (await parts()).variables.expect(...args),
      saveVariables: async (...args) => (await parts()).variables.save(...args),
      variables: async (...args) => (await parts()).variables.read(...args),
    },
  };
}
