import type { CodemodeError } from "../core/errors.ts";
import type { GuestRequest, Service } from "../core/sandbox.ts";
import type { FileChange, Files, Grant, WorkspaceView } from "../core/workspace.ts";
import { FileSystem } from "./file-system.ts";
import { FolderStore } from "./folder-store.ts";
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

export class View implements WorkspaceView {
  readonly folders: string[];
  readonly service: Service;
  readonly files: Files;
  readonly #volumes: Volume[];
  readonly #context: ViewContext;
  readonly #fileSystem: FileSystem;

  constructor(volumes: Volume[], context: ViewContext) {
    this.#volumes = volumes;
    this.#context = context;
    this.#fileSystem = new FileSystem(volumes, context.guard, context.ledger);
    this.folders = volumes.map(({ options }) => options.folder);
    this.files = wholeFiles(this.#fileSystem);
    this.service = {
      ...fileService(this.#fileSystem, context.ledger),
      "changes.submit": ({ params }: GuestRequest<Summary>) => context.submit(params),
    };
  }

  get refusal(): CodemodeError | undefined {
    return this.#context.ledger.refusal;
  }

  hostPath(): string {
    return this.#context.makeWorkspace();
  }

  narrow({ read, write, extraFolders = {} }: Grant): WorkspaceView {
    const granted = (read ? this.#volumes : []).map((volume) =>
      write ? volume : volume.readOnly('this tool lacks the "write" capability'),
    );
    const extra = Object.entries(extraFolders).map(([folder, path]) => this.#codeVolume(folder, path));
    return new View([...granted, ...extra], { ...this.#context, submit: () => {} });
  }

  takeChanges(): FileChange[] {
    this.#context.guard.forget();
    return this.#context.ledger.take();
  }

  close(): void {
    this.#fileSystem.closeAll();
  }

  #codeVolume(folder: string, path: string): Volume {
    const store = new FolderStore(path);
    // A tool may stand beside the user's own config, in a folder that is hidden from scripts.
    const hidden = this.#context.hidden.filter((each) => !isWithin(each, fold(store.realPath("")), "/"));
    return new Volume({ folder, store, writer: "it holds a tool's code", hidden });
  }
}
