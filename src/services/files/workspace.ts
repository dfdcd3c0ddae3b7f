import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { sha256 } from "../../platform/digest.ts";
import { realLocation } from "../../platform/disk.ts";
import { userFolders } from "../../platform/paths.ts";
import type { Mount, Settings } from "../../core/settings.ts";
import { WORKSPACE_FOLDER } from "../../core/files.ts";
import type { Workspace } from "../../core/workspace.ts";
import { FolderBackend } from "./folder-backend.ts";
import { fold } from "./host-paths.ts";
import { Tally } from "./tally.ts";
import { Layers, type Summary } from "./overlay/layers.ts";
import { OverlayBackend } from "./overlay/backend.ts";
import { type Programs, Protection } from "./protection.ts";
import { Uploads } from "./uploads.ts";
import { openView } from "./view.ts";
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
  /** The latest settings that name programs, since an edit may change them while the workspace is open. */
  programs?: () => Programs;
  /** Whose `/workspace` it is without an `outputDir`. See `Config.projects`. */
  projects: string[];
}

/** Touches the disk only to learn where links lead. Folders are made by their first write. */
export function createWorkspace(options: WorkspaceOptions): Workspace {
  const { settings, caller, protectedPaths, programs = () => settings, projects } = options;
  const { outputDir } = settings;
  const own = Object.values(userFolders()).map((folder) => fold(realLocation(folder)));
  // A caller's workspace must not show through another's mount.
  const hidden =
    outputDir && caller !== undefined ? [...own, fold(realLocation(join(outputDir, CALLERS)))] : own;

  const backend = outputDir
    ? new FolderBackend(caller === undefined ? outputDir : join(outputDir, CALLERS, folderNameOf(caller)))
    : new FolderBackend(defaultFolder(projects, caller), 0o700);
  const uploads = new Uploads(settings.files);
  const volumes = [
    new Volume({ folder: WORKSPACE_FOLDER, backend, writer: backend, hidden: own, isPrivate: !outputDir }),
    ...settings.mounts.map((mount) => volumeOf(mount, caller, hidden)),
    new Volume({
      folder: UPLOADS_FOLDER,
      backend: uploads,
      writer: "it holds uploads",
      hidden,
      isPrivate: true,
    }),
  ].map((volume) => (settings.readOnly ? volume.readOnly('the "readOnly" setting is on') : volume));

  const roots = (): string[] => volumes.map((volume) => volume.backend.realPath(""));
  const protect = (): Protection => new Protection(programs(), protectedPaths(), roots());

  function submit(summary: Summary): void {
    for (const { path, mode } of settings.readOnly ? [] : settings.mounts) {
      if (mode === "overlay") new Layers(path, caller).submit(summary);
    }
  }

  const hostFolders = Object.fromEntries([
    ...settings.mounts.map(({ name, path }) => [path, `/mnt/${name}`]),
    ...(outputDir && caller === undefined ? [[outputDir, WORKSPACE_FOLDER]] : []),
    ...volumes.toReversed().map((volume) => [volume.backend.realPath(""), volume.folder]),
  ]);

  return {
    folders: volumes.map((volume) => volume.folder),
    hostFolders,
    open() {
      const context = {
        guard: new WriteGuard(protect),
        tally: new Tally(settings.maxDiskWrite),
        volumes: { real: volumes, shown: volumes },
        hostFolders,
        hidden,
        makeWorkspace: () => backend.makeRoot(),
        submit,
      };
      return openView(() => context.volumes.shown, context);
    },
    async upload(files) {
      const names = await uploads.add(files);
      return names.map((name) => `${UPLOADS_FOLDER}/${name}`);
    },
    close: () => uploads.close(),
  };
}

function volumeOf({ name, path, mode }: Mount, caller: string | undefined, hidden: string[]): Volume {
  const backend = mode === "overlay" ? new OverlayBackend(new Layers(path, caller)) : new FolderBackend(path);
  const writer =
    mode === "ro" ? `write to ${WORKSPACE_FOLDER}, or give the mount the "mode" "rw" or "overlay"` : backend;
  return new Volume({ folder: `/mnt/${name}`, backend, writer, hidden });
}

/** A folder that has a workspace keeps it when a new config or repository above makes it part of a larger project. */
function defaultFolder(projects: string[], caller: string | undefined): string {
  const folders = projects.map((project) =>
    join(userFolders().state, "projects", folderNameOf(caller ?? basename(project), [project, caller])),
  );
  return folders.find((folder) => existsSync(folder)) ?? folders.at(-1)!;
}

/** Readable where the name is plain, and different for any two identities on any file system. */
function folderNameOf(name: string, identity: unknown = name): string {
  const digest = sha256(JSON.stringify(identity)).slice(0, 16);
  return `${name.replaceAll(/[^a-z\d]+/gi, "_").slice(0, 40)}-${digest}`;
}
