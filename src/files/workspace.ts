import { createHash } from "node:crypto";
import { join } from "node:path";
import { userFolders } from "../core/paths.ts";
import type { Mount, Settings } from "../core/settings.ts";
import { WORKSPACE_FOLDER } from "../core/files.ts";
import type { Workspace } from "../core/workspace.ts";
import { FolderStore } from "./folder-store.ts";
import { fold, realLocation } from "./host-paths.ts";
import { Ledger } from "./ledger.ts";
import { Layers, type Summary } from "./overlay/layers.ts";
import { OverlayStore } from "./overlay/store.ts";
import { PrivateFolder } from "./private-folder.ts";
import { type Programs, Protection } from "./protection.ts";
import { Uploads } from "./uploads.ts";
import { View } from "./view.ts";
import { Volume } from "./volume.ts";
import { WriteGuard } from "./write-guard.ts";

const UPLOADS_FOLDER = "/mnt/files";
export const CALLERS = "callers";

export interface WorkspaceOptions {
  settings: Settings;
  /** Set on a team gateway, where each caller has a workspace and overlays of their own. */
  caller?: string;
  /** Host files and folders that scripts must not change. */
  protectedPaths: () => string[];
  /** Where these may change while the workspace lives. */
  programs?: () => Programs;
}

/** Touches the disk only to learn where links lead. Folders are made by their first write. */
export function createWorkspace(options: WorkspaceOptions): Workspace {
  const { settings, caller, protectedPaths, programs = () => settings } = options;
  const { outputDir } = settings;
  const own = Object.values(userFolders()).map((folder) => fold(realLocation(folder)));
  // A caller's workspace must not show through another's mount.
  const hidden =
    outputDir && caller !== undefined ? [...own, fold(realLocation(join(outputDir, CALLERS)))] : own;

  const privateFolder = new PrivateFolder();
  const store = outputDir
    ? new FolderStore(caller === undefined ? outputDir : join(outputDir, CALLERS, folderNameOf(caller)))
    : new FolderStore(privateFolder.path, () => privateFolder.use());
  const uploads = new Uploads(settings.files);
  const volumes = [
    new Volume({
      folder: WORKSPACE_FOLDER,
      store,
      writer: store,
      hidden: own,
      isPrivate: !outputDir,
    }),
    ...settings.mounts.map((mount) => volumeOf(mount, caller, hidden)),
    new Volume({
      folder: UPLOADS_FOLDER,
      store: uploads,
      writer: "it holds uploads",
      hidden,
      isPrivate: true,
    }),
  ].map((volume) => (settings.readOnly ? volume.readOnly('the "readOnly" setting is on') : volume));

  const protect = (): Protection =>
    new Protection(
      programs(),
      protectedPaths(),
      volumes.map((volume) => volume.store.realPath("")),
    );

  function submit(summary: Summary): void {
    for (const { path, mode } of settings.readOnly ? [] : settings.mounts) {
      if (mode === "overlay") new Layers(path, caller).submit(summary);
    }
  }

  return {
    folders: volumes.map((volume) => volume.options.folder),
    open: () =>
      new View(volumes, {
        guard: new WriteGuard(protect),
        ledger: new Ledger(settings.maxDiskWrite),
        hidden,
        makeWorkspace: () => store.makeRoot(),
        submit,
      }),
    async upload(files) {
      const names = await uploads.add(files);
      return names.map((name) => `${UPLOADS_FOLDER}/${name}`);
    },
    async close() {
      await Promise.all([privateFolder.close(), uploads.close()]);
    },
  };
}

function volumeOf({ name, path, mode }: Mount, caller: string | undefined, hidden: string[]): Volume {
  const store = mode === "overlay" ? new OverlayStore(new Layers(path, caller)) : new FolderStore(path);
  const writer =
    mode === "ro" ? `write to ${WORKSPACE_FOLDER}, or give the mount the "mode" "rw" or "overlay"` : store;
  return new Volume({ folder: `/mnt/${name}`, store, writer, hidden });
}

/** Readable where the name is plain, and different for any two names on any file system. */
function folderNameOf(caller: string): string {
  const digest = createHash("sha256").update(JSON.stringify(caller)).digest("hex").slice(0, 16);
  return `${caller.replaceAll(/[^a-z\d]+/gi, "_").slice(0, 40)}-${digest}`;
}
