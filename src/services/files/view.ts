import type { GuestRequest } from "../../core/sandbox.ts";
import type { WorkspaceView } from "../../core/workspace.ts";
import { FileSystem } from "./file-system.ts";
import { FolderBackend } from "./folder-backend.ts";
import { fold, isWithin } from "./host-paths.ts";
import type { Ledger } from "./ledger.ts";
import type { Summary } from "./overlay/layers.ts";
import { fileService } from "./service.ts";
import { Volume } from "./volume.ts";
import { wholeFiles } from "./whole-files.ts";
import type { WriteGuard } from "./write-guard.ts";

/** What a view shares with those that are narrowed from it. */
export interface ViewContext {
  guard: WriteGuard;
  ledger: Ledger;
  /** Folded host folders that no script may see into. */
  hidden: string[];
  makeWorkspace(): string;
  submit(summary: Summary): void;
}

export function openView(volumes: Volume[], context: ViewContext): WorkspaceView {
  const { guard, ledger } = context;
  const fileSystem = new FileSystem(volumes, guard, ledger);
  return {
    folders: volumes.map(({ folder }) => folder),
    files: wholeFiles(fileSystem),
    service: {
      ...fileService(fileSystem, ledger),
      "changes.submit": ({ params }: GuestRequest<Summary>) => context.submit(params),
    },
    get refusal() {
      return ledger.refusal;
    },
    hostPath: context.makeWorkspace,
    narrow({ read, write, extraFolders = {} }) {
      const granted = (read ? volumes : []).map((volume) =>
        write ? volume : volume.readOnly('this tool lacks the "write" capability'),
      );
      const extra = Object.entries(extraFolders).map(([folder, path]) => codeVolume(folder, path, context));
      return openView([...granted, ...extra], { ...context, submit: () => {} });
    },
    takeChanges() {
      guard.forget();
      return ledger.take();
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
