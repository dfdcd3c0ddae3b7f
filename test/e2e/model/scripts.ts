// The steps that scripts are made of: the Python of each, and the writes that it must come to.
import type { Server, Target } from "./servers.ts";

export const STEP_KINDS = ["write", "chain", "gather", "read", "upload", "download", "append"] as const;

export interface Step {
  kind: (typeof STEP_KINDS)[number];
  /** Every request carries a key that starts with this, so that questions, replies and servers name it alike. */
  key: string;
  server: Server;
}

export const keysIn = (text: string): string[] => text.match(/\bs\d+c\d+k\d+b?\b/g) ?? [];

/** What a server answers. It names the target, and holds no key. */
export const answerOf = (target: Target, key: string): string => `${key} of ${target}`.toUpperCase();

/** The text that each of a step's writes must bring to `target`, by key. */
export function writesOf({ kind, key }: Step, target: Target): Record<string, string> {
  const writes = {
    write: { [key]: "plain" },
    chain: { [key]: "plain", [`${key}b`]: answerOf(target, key) },
    gather: { [key]: "plain", [`${key}b`]: "plain" },
    read: {},
    upload: { [key]: `report ${key.toUpperCase()}` },
    download: { [key]: answerOf(target, `${key}b`) },
    append: {},
  };
  return writes[kind];
}

/** `found` has the answers to the writes that the script leaves out, since they turned out to have happened. */
export function scriptOf(steps: Step[], found: Map<string, string>): string {
  return ["import asyncio", ...steps.flatMap((step) => linesOf(step, found)), '"finished"'].join("\n");
}

function linesOf({ kind, key }: Step, found: Map<string, string>): string[] {
  const second = `${key}b`;
  const unlessFound = (own: string, line: string): string[] => (found.has(own) ? [] : [line]);
  const create = (own: string, text = '"plain"'): string => `crm.create(key="${own}", text=${text})`;
  switch (kind) {
    case "write":
      return unlessFound(key, `await ${create(key)}`);
    case "chain":
      return [
        found.has(key) ? `made = {"id": "${found.get(key)}"}` : `made = await ${create(key)}`,
        ...unlessFound(second, `await ${create(second, 'made["id"]')}`),
      ];
    case "gather":
      return [
        `await asyncio.gather(${[key, second].flatMap((own) => unlessFound(own, create(own))).join(", ")})`,
      ];
    case "read":
      return [`await crm.look(key="${key}")`];
    // All uploads share one path, and so do all downloads.
    case "upload":
      return [
        `with open("up.txt", "w") as file: file.write("report ${key.toUpperCase()}")`,
        ...unlessFound(key, `await api.upload(key="${key}", request_body="up.txt")`),
      ];
    case "download":
      return [
        `await api.export(key="${second}", save_to="down.txt")`,
        ...unlessFound(
          key,
          `with open("down.txt") as file: await api.post(key="${key}", request_body=file.read())`,
        ),
      ];
    case "append":
      return [`with open("/mnt/data/log", "a") as file: file.write("${key}\\n")`];
  }
}
