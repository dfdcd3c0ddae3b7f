import { writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { PATIENT } from "../console/client.ts";
import { startEditable, startIssuer } from "./editable.ts";
import { eventually, join, tokensOf } from "./team.ts";

test("an edit with a missing comma stops the runs of the caller whom it removes, and no others", async () => {
  const { jwt, sign } = await startIssuer();
  const textOf = (...names: string[]) =>
    JSON.stringify({ mcpServers: {}, codemode: { http: { jwt, tokens: tokensOf(...names) } } }, null, 2);
  const cwd = tempFolder({ "team.json": textOf("ada", "bo") });
  const settings = { ...PATIENT, policy: { ask: ["host.send"] } };
  const team = await startEditable({}, {}, { cwd, config: "team.json", watch: true, settings });
  const [ada, bo] = [await join(team.url, "ada"), await join(team.url, "bo")];
  const othersRun = bo.execute("await hold()\n'untouched'");
  const releaseOther = await team.held();
  await ada.execute({ code: "await send(row='asked')", session: "parked" });
  const writing = ada.execute("await hold()\nfor row in range(25):\n    await put(row=row)");
  await team.held();
  const { questions } = team.gateway.store;
  expect(await questions.waiting()).toHaveLength(1);

  writeFileSync(joinPath(cwd, "team.json"), textOf("bo").replace("{},", "{}"));
  expect((await writing).text).toContain("access has ended");
  await eventually(async () => expect(await questions.waiting()).toEqual([]));
  expect(team.written).toEqual([]);
  releaseOther();
  expect((await othersRun).text).toContain("untouched");
  expect((await team.ping("token-of-ada")).status).toBe(401);
  // The edit gives nothing, not even the name that it set free.
  expect((await team.ping(await sign("ada"))).status).toBe(403);

  writeFileSync(joinPath(cwd, "team.json"), textOf("ada", "bo"));
  await eventually(async () => expect((await team.ping("token-of-ada")).status).toBe(200));
});
