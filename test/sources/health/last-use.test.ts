import { setImmediate as nextTurn } from "node:timers/promises";
import { afterAll, expect, test, vi } from "vitest";
import type { Use } from "../../../src/core/health.ts";
import { DEFAULT_SETTINGS } from "../../../src/core/settings.ts";
import { RunStore } from "../../../src/ledger/store.ts";
import { LastUse } from "../../../src/sources/health/last-use.ts";
import type { SourceContext } from "../../../src/sources/kind.ts";
import { eventually } from "../../doors/http/team.ts";

const store = new RunStore("memory", () => DEFAULT_SETTINGS);
afterAll(() => store.close());

function gatewayOf(server: string) {
  const closing = new AbortController();
  const vault = vi.fn(() => store.vault);
  const last = new LastUse({ vault, signal: closing.signal } as unknown as SourceContext, server);
  const note = async (kind: Use["kind"], state: Use["state"]) => {
    last.note({ kind, state, beganAt: Date.now(), at: Date.now() });
    await last.storing;
  };
  return { last, note, vault, close: () => closing.abort() };
}

test("a good start and call leave the store alone, and end an earlier gateway's failure afterwards", async () => {
  const [earlier, later] = [gatewayOf("mended"), gatewayOf("mended")];
  await earlier.note("call", "unreachable");
  expect((await earlier.last.storedFailure())?.state).toBe("unreachable");
  await later.note("start", "ready");
  await later.note("call", "ready");
  await nextTurn();
  expect(later.vault).not.toHaveBeenCalled();
  later.close();
  await eventually(async () => expect(await earlier.last.storedFailure()).toBeUndefined());
});

test("a server that ends while its gateway closes has not failed", async () => {
  const { last, note, close } = gatewayOf("stopped");
  close();
  await note("connection", "failed");
  expect(await last.storedFailure()).toBeUndefined();
});
