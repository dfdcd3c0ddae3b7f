import { randomUUID } from "node:crypto";
import { afterAll } from "vitest";
import { CodemodeError } from "../../../src/core/errors.ts";
import type { OpenFlags } from "../../../src/core/files.ts";
import { DEFAULT_SETTINGS, type Mount, type Settings } from "../../../src/core/settings.ts";
import type { WorkspaceView } from "../../../src/core/workspace.ts";
import { createWorkspace, type WorkspaceOptions } from "../../../src/services/files/workspace.ts";

const closers: (() => unknown)[] = [];
afterAll(() => Promise.all(closers.map(async (close) => close())));

/** Sends `fs.*` messages as a script that owns its process could: with no Python in between. */
export function clientOf(view: WorkspaceView) {
  function send(method: string, params: object, body: string | Uint8Array = ""): any {
    const request = {
      params: params as never,
      body: Buffer.from(body),
      signal: new AbortController().signal,
    };
    const reply: any = view.service[method.includes(".") ? method : `fs.${method}`]!(request);
    return reply instanceof Promise ? reply : (reply?.body ?? reply?.result);
  }

  function withHandle<T>(path: string, flags: OpenFlags, use: (handle: number) => T): T {
    const handle = send("open", { path, ...flags });
    try {
      return use(handle);
    } finally {
      send("close", { handle });
    }
  }

  return {
    view,
    send,
    read: (path: string) =>
      withHandle(path, {}, (handle) => String(send("read", { handle, position: 0, length: 65_536 }))),
    write: (path: string, text = "new", flags: OpenFlags = { create: true, truncate: true }) =>
      withHandle(
        path,
        { write: true, ...flags },
        (handle) => void send("write", { handle, position: 0 }, text),
      ),
    names: (path: string): string[] => send("list", { path }).map(([name]: string[]) => name),
    mkdir: (path: string) => send("make_folder", { path }),
    remove: (path: string) => send("remove", { path }),
    rename: (path: string, to: string) => send("rename", { path, to }),
  };
}

export type Client = ReturnType<typeof clientOf>;

export function openWorkspace(settings: Partial<Settings> = {}, options: Partial<WorkspaceOptions> = {}) {
  const workspace = createWorkspace({
    projects: [randomUUID()],
    settings: { ...DEFAULT_SETTINGS, ...settings },
    protectedPaths: () => [],
    ...options,
  });
  const view = workspace.open();
  closers.push(() => (view.close(), workspace.close()));
  return { workspace, ...clientOf(view) };
}

/** Settings that show `path` at `/mnt/m`. */
export function mounted(path: string, mode: Mount["mode"]): Partial<Settings> {
  return { mounts: [{ name: "m", path, mode }] };
}

/** The errno with which `action` fails, or "ok". */
export function errnoFrom(action: () => unknown): unknown {
  try {
    action();
    return "ok";
  } catch (error) {
    if (error instanceof CodemodeError) return error.details.errno;
    throw error;
  }
}

/** Contents by name; a folder is an object. */
export function treeOf(fs: Client, folder = "/mnt/m"): object {
  const entries: string[][] = fs.send("list", { path: folder });
  const contentOf = (path: string, kind?: string) => (kind === "folder" ? treeOf(fs, path) : fs.read(path));
  return Object.fromEntries(entries.map(([name, kind]) => [name, contentOf(`${folder}/${name}`, kind)]));
}
