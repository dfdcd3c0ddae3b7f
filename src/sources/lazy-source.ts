import type { ToolSource } from "../core/source.ts";

/** A source whose code is imported when it is first loaded, so that a gateway without one pays nothing for it. */
export function lazySource(name: string, open: () => Promise<ToolSource>, isPersonal = false): ToolSource {
  let source: ToolSource | undefined;
  let opening: Promise<ToolSource> | undefined;
  const opened = (): Promise<ToolSource> => (opening ??= open().then((made) => (source = made)));
  return {
    name,
    exposure: "object",
    isQuickToList: !isPersonal,
    status: () => source?.status() ?? { state: opening ? "starting" : "idle" },
    listing: () => source?.listing(),
    load: async (options) => (await opened()).load(options),
    call: async (tool, args, context) => (source ?? (await opened())).call(tool, args, context),
    ...(isPersonal && {
      accountPage: async () => (await opened()).accountPage!(),
      getPrompt: async (prompt, args) => (await opened()).getPrompt!(prompt, args),
      rootsChanged: () => source?.rootsChanged?.(),
    }),
    close: async () => (await opening)?.close(),
  };
}
