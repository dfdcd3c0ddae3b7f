import type { GuestRequest } from "../../core/sandbox.ts";
import type { WorkspaceView } from "../../core/workspace.ts";
import { remembered } from "../../platform/maps.ts";
import { Attempt, type AttemptContext } from "./attempt.ts";
import { FileSystem } from "./file-system.ts";
import { FolderBackend } from "./folder-backend.ts";
import { fold, isWithin } from "./host-paths.ts";
import type { Summary } from "./overlay/layers.ts";
import { fileService } from "./service.ts";
import { Volume } from "./volume.ts";
import { wholeFiles } from "./whole-files.ts";
import type { WriteGuard } from "./write-guard.ts";

/** What a view shares with those that are narrowed from it. */
export interface ViewContext extends AttemptContext {
  guard: WriteGuard;
  /** Folded host folders that no script may see into. */
  hidden: string[];
  makeWorkspace(): string;
  submit(summary: Summary): void;
}

/** `volumes` gives a new list whenever a hold begins or ends. */
export function openView(volumes: () => Volume[], context: ViewContext): WorkspaceView {
  const { guard, tally } = context;
  const fileSystem = new FileSystem(volumes, guard, tally);
  const forTools = remembered((all: Volume[]) =>
    all.map((each) => new Volume({ ...each.options, servesTool: true })),
  );
  const toolsSystem = new FileSystem(() => forTools(volumes()), guard, tally);
  return {
    folders: volumes().map(({ folder }) => folder),
    files: wholeFiles(toolsSystem),
    service: {
      ...fileService(fileSystem, tally),
      "changes.submit": ({ params }: GuestRequest<Summary>) => {
        if (!tally.attempt?.isDry) context.submit(params);
      },
    },
    get refusal() {
      return tally.refusal;
    },
    hostPath: context.makeWorkspace,
    narrow({ read, write, extraFolders = {} }) {
      const extra = Object.entries(extraFolders).map(([folder, path]) => codeVolume(folder, path, context));
      const granted = remembered((all: Volume[]) => [
        ...(read ? forTools(all) : []).map((volume) =>
          write ? volume : volume.readOnly('this tool lacks the "write" capability'),
        ),
        ...extra,
      ]);
      return openView(() => granted(volumes()), { ...context, submit: () => {} });
    },
    begin: (attempt) => new Attempt(attempt, context, toolsSystem),
    takeChanges() {
      guard.forget();
      return tally.take();
    },
    close: () => fileSystem.closeAll(),
  };
}

function codeVolume(folder: string, path: string, context: ViewContext): Volume {
  const backend = new FolderBackend(path);
  // A tool's code may be next to the user's own config, in a folder that is hidden from scripts.
  const hidden = context.hidden.filter((each) => !isWithin(each, fold(backend.realPath("")), "/"));
  return new Volume({ folder, backend, writer: "it holds a tool's code", hidden });
}
