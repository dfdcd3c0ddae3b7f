// The gateway's side of a sandbox, with the test in the place of the process, free to send anything.
import { PassThrough } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { NO_BYTES, PREFIX_BYTES, writePrefix } from "../../src/core/frames.ts";
import type { Service } from "../../src/core/sandbox.ts";
import type { ConfinedDeno } from "../../src/sandbox/confined-deno.ts";
import { frameParser } from "../../src/sandbox/messages.ts";
import { SandboxProcess } from "../../src/sandbox/process.ts";

export function frameOf(id: number, header: Uint8Array | string | object, body = NO_BYTES): Buffer {
  const isRaw = typeof header === "string" || header instanceof Uint8Array;
  const headerPart = Buffer.from(isRaw ? header : JSON.stringify(header));
  const prefix = Buffer.alloc(PREFIX_BYTES);
  writePrefix(prefix, { id, headerBytes: headerPart.length, bodyBytes: body.length });
  return Buffer.concat([prefix, headerPart, body]);
}

/** In the middle of a run. It reads no replies until `replies` is called. */
export async function fakeGuest(service: Service = {}) {
  const [stdin, stdout] = [new PassThrough(), new PassThrough()];
  const state = { isKilled: false };
  const deno = {
    stdin,
    stdout,
    exited: new Promise(() => {}),
    setBusy() {},
    kill: () => (state.isKilled = true),
  };
  const sandbox = new SandboxProcess(deno as unknown as ConfinedDeno, 512);
  const write = (bytes: Buffer) => void stdout.emit("data", bytes);
  const send = (id: number, method: string, params: object = {}, body?: Uint8Array) =>
    write(frameOf(id, { method, params }, body));

  send(3, "sandbox.next");
  await sandbox.started;
  const ended = sandbox.run(
    { code: "", maxValueChars: 1, wantsData: false },
    service,
    new AbortController().signal,
  );
  ended.catch(() => {});

  async function replies() {
    await setImmediate();
    const byId: Record<number, any> = {};
    const push = frameParser(({ id, header }) => (byId[id] = JSON.parse(header.toString())));
    for (let chunk = stdin.read(); chunk; chunk = stdin.read()) push(chunk);
    return byId;
  }
  return { sandbox, state, stdin, ended, write, send, replies };
}
