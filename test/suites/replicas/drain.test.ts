import { writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { mockServer } from "../../support/servers.ts";
import { eventually, join, send, startTeam, tokensOf } from "../../doors/http/team.ts";

test("on SIGTERM, runs get drainTimeout to end, and every host hears how its run did", async () => {
  const signals = tempFolder();
  const team = await startTeam({
    mcpServers: { mock: mockServer() },
    codemode: { drainTimeout: 5, mounts: { signals }, http: { tokens: tokensOf("ada", "bob") } },
  });
  const started = new Set<string>();
  const start = async (name: string, era: "legacy" | "modern", code: string) =>
    (await join(team.url, name, { era })).execute(
      `import os, time\nawait mock.append(row=1)\nawait mock.progress(steps=1)\n${code}`,
      { onprogress: () => started.add(name) },
    );
  const ending = start(
    "ada",
    "legacy",
    "while not os.path.exists('/mnt/signals/go'): time.sleep(0.05)\n'finished'",
  );
  const endless = start("bob", "modern", "time.sleep(100)");
  await eventually(() => expect(started.size).toBe(2));

  const exit = team.stop("SIGTERM");
  await eventually(() =>
    expect(team.logs).toContainEqual(expect.objectContaining({ message: "draining", runs: 2 })),
  );
  writeFileSync(joinPath(signals, "go"), "");
  await expect(send(new URL("/healthz", team.url))).rejects.toThrow("ECONNREFUSED");

  expect(await ending).toMatchObject({ isError: false, text: expect.stringMatching(/^finished/) });
  expect((await endless).text).toMatch(/shutting down[^]*1 write finished: .*mock\.append/);
  expect(await exit).toBe(0);
  expect(team.logs.at(-1)).toMatchObject({ message: "drained", stopped: 1 });
});
