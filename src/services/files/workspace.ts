import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { realLocation } from "../../platform/disk.ts";
import { userFolders } from "../../platform/paths.ts";
import type { Mount, Settings } from "../../core/settings.ts";
import { WORKSPACE_FOLDER } from "../../core/files.ts";
import type { GuestRequest } from "../../core/sandbox.ts";
import type { Workspace, WorkspaceView } from "../../core/workspace.ts";
import { remembered } from "../../platform/maps.ts";
import { beginTry } from "./attempt.ts";
import { infoAt, listFolder, removeOne, type WritableBackend } from "./backend.ts";
import { FileSystem } from "./file-system.ts";
import { fold, isWithin } from "./host-paths.ts";
import { Tally } from "./tally.ts";
import { Layers, type Summary } from "./overlay/layers.ts";
import { overlayBackend } from "./overlay/backend.ts";
import { type Programs, type Protection, protectionOf } from "./protection.ts";
import { type Seal, sealOf } from "./sealed.ts";
import { Uploads } from "./uploads.ts";
import { fileService } from "./service.ts";
import type { Volume } from "./volume.ts";
import { wholeFiles } from "./whole-files.ts";
import { CALLERS, defaultFolder, outputFolder } from "./workspace-folders.ts";

const UPLOADS_FOLDER = "/mnt/files";
const NONE: string[] = [];

type Unsealed = Omit<Volume, "isSealed">;

export interface WorkspaceOptions {
  settings: Settings;
  /** Set on a team gateway, where each caller has a workspace and overlays of their own. */
  caller?: string;
  /** Host files and folders that scripts must not change. */
  protectedPaths: () => string[];
  /** Host files that scripts must not read either. It gives a new list when the config changes. */
  sealedFiles?: () => string[];
  /** The latest settings that name programs, since an edit may change them while the workspace is open. */
  programs?: () => Programs;
  /** Whose `/workspace` it is without an `outputDir`. See `Config.projects`. */
  projects: string[];
}

const forTools = remembered((all: Volume[]): Volume[] => all.map((each) => ({ ...each, servesTool: true })));

/** Touches the disk only to learn where links lead. Folders are made by their first write. */
export function createWorkspace(options: WorkspaceOptions): Workspace {
  const { settings, caller, protectedPaths, programs = () => settings, projects } = options;
  const { sealedFiles = () => NONE } = options;
  const { outputDir } = settings;
  let sealFor = remembered(sealOf);
  const isSealed: Seal = (hostPath, info) => sealFor(sealedFiles())(hostPath, info);
  const own = Object.values(userFolders()).map((folder) => fold(realLocation(folder)));
  // A caller's workspace must not show through another's mount.
  const hidden =
    outputDir && caller !== undefined ? [...own, fold(realLocation(join(outputDir, CALLERS)))] : own;

  const backend = outputDir
    ? folderBackend(caller === undefined ? outputDir : outputFolder(outputDir, caller))
    : folderBackend(defaultFolder(projects, caller), 0o700);
  const uploads = new Uploads(settings.files);
  const real = [
    { folder: WORKSPACE_FOLDER, backend, writer: backend, hidden: own, isPrivate: !outputDir },
    ...settings.mounts.map((mount) => volumeOf(mount, caller, hidden)),
    { folder: UPLOADS_FOLDER, backend: uploads, writer: "it holds uploads", hidden, isPrivate: true },
  ].map((volume): Volume => ({
    ...volume,
    isSealed,
    writer: settings.readOnly ? 'the "readOnly" setting is on' : volume.writer,
  }));
  const roots = (): string[] => real.map((volume) => volume.backend.realPath(""));
  const hostFolders = Object.fromEntries([
    ...settings.mounts.map(({ name, path }) => [path, `/mnt/${name}`]),
    ...(outputDir && caller === undefined ? [[outputDir, WORKSPACE_FOLDER]] : []),
    ...real.toReversed().map((volume) => [volume.backend.realPath(""), volume.folder]),
  ]);

  function open(): WorkspaceView {
    const tally = new Tally(settings.maxDiskWrite);
    const volumes = { real, shown: real };
    let protection: Protection | undefined;
    const isProtected: Protection = (place, writer) =>
      (protection ??= protectionOf(programs(), [...protectedPaths(), ...sealedFiles()], roots()))(
        place,
        writer,
      );

    /** `shown` gives a new list whenever a hold begins or ends. */
    function viewOf(shown: () => Volume[], maySubmit: boolean): WorkspaceView {
      const ofScript = new FileSystem(shown, isProtected, tally);
      const ofTools = new FileSystem(() => forTools(shown()), isProtected, tally);
      const submit = ({ params }: GuestRequest<Summary>): void => {
        if (!maySubmit || settings.readOnly || tally.attempt?.isDry) return;
        for (const { path, mode } of settings.mounts)
          if (mode === "overlay") new Layers(path, caller).submit(params);
      };
      return {
        folders: shown().map(({ folder }) => folder),
        files: wholeFiles(ofTools),
        service: { ...fileService(ofScript, tally), "changes.submit": submit },
        get refusal() {
          return tally.refusal;
        },
        hostPath: () => backend.makeRoot(),
        narrow({ read, write, extraFolders = {} }) {
          const extra = Object.entries(extraFolders).map(([folder, path]) => ({
            ...codeVolume(folder, path, hidden),
            isSealed,
          }));
          const limit = write ? {} : { writer: 'this tool lacks the "write" capability' };
          const granted = remembered((all: Volume[]) => [
            ...(read ? forTools(all) : []).map((volume) => ({ ...volume, ...limit })),
            ...extra,
          ]);
          return viewOf(() => granted(shown()), false);
        },
        begin: (attempt) => beginTry(attempt, { tally, volumes, hostFolders, files: ofTools }),
        takeChanges() {
          // The config or a link may change before the next run.
          protection = undefined;
          sealFor = remembered(sealOf);
          return tally.take();
        },
        close: () => ofScript.closeAll(),
      };
    }
    return viewOf(() => volumes.shown, true);
  }

  return {
    folders: real.map((volume) => volume.folder),
    hostFolders,
    open,
    async upload(files) {
      const names = await uploads.add(files);
      return names.map((name) => `${UPLOADS_FOLDER}/${name}`);
    },
    close: () => uploads.close(),
  };
}

/** A host folder, changed in place. Until the first write makes it, a missing one lists as empty. */
function folderBackend(folder: string, rootMode?: number): WritableBackend & { makeRoot(): string } {
  const root = realLocation(folder);
  const realPath = (path: string): string => join(root, path);

  function makeRoot(): string {
    if (!infoAt(root)) mkdirSync(root, { recursive: true, mode: rootMode });
    return root;
  }

  return {
    isOverlay: false,
    realPath,
    makeRoot,
    find: (path) => infoAt(realPath(path)),
    list: (path) => (infoAt(realPath(path)) ? listFolder(realPath(path)) : new Map()),
    copyBytes: () => 0,
    edit: (path, _content, change) => change(join(makeRoot(), path)),
    remove: (path) => removeOne(realPath(path)),
    rename: (from, to) => renameSync(realPath(from), realPath(to)),
  };
}

function volumeOf({ name, path, mode }: Mount, caller: string | undefined, hidden: string[]): Unsealed {
  const backend = mode === "overlay" ? overlayBackend(new Layers(path, caller)) : folderBackend(path);
  const writer =
    mode === "ro" ? `write to ${WORKSPACE_FOLDER}, or give the mount the "mode" "rw" or "overlay"` : backend;
  return { folder: `/mnt/${name}`, backend, writer, hidden };
}

function codeVolume(folder: string, path: string, fromScripts: string[]): Unsealed {
  const backend = folderBackend(path);
  // A tool's code may be next to the user's own config, in a folder that is hidden from scripts.
  const hidden = fromScripts.filter((each) => !isWithin(each, fold(backend.realPath("")), "/"));
  return { folder, backend, writer: "it holds a tool's code", hidden };
}
