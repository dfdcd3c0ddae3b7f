// A plan runs on one replica, and is answered on another.
import { expect, test } from "vitest";
import { PATIENT, signIn } from "../../doors/console/client.ts";
import { eventually, join, startTeam, tokensOf } from "../../doors/http/team.ts";
import { retitling, startDesk } from "../../runs/plans/stale/desk.ts";
import { tempFolder } from "../../support/folders.ts";
import { newDatabase } from "./postgres.ts";

test("skips, a pause and its ending pass between replicas, and a pause ends with its replica", async () => {
  const desk = await startDesk();
  desk.reset(4);
  const http = { tokens: tokensOf("ada") };
  const config = { codemode: { ...PATIENT, store: await newDatabase(), apis: { desk: desk.entry }, http } };
  const start = () => startTeam(config, { XDG_STATE_HOME: tempFolder() });
  const [first, second] = await Promise.all([start(), start()]);
  const [host, ada] = await Promise.all([join(first.url, "ada"), signIn(second.url, "ada")]);
  const nextQuestion = () => eventually(async () => ada(`questions/${(await ada("questions"))[0].id}`));
  const accept = (id: string, content: object) => ada(`questions/${id}`, { action: "accept", content });

  const { resume } = await host.execute({ code: retitling("range(1, 5)"), plan: true });
  for (const number of [3, 4]) desk.edit(number, { title: "theirs" });
  await accept((await nextQuestion()).id, { skip: [2], reason: "not that one" });
  const pause = await nextQuestion();
  expect(pause.asked.stale.changes).toMatchObject([{ field: "title", now: '"theirs"' }]);
  await accept(pause.id, { decision: "skip" });
  await nextQuestion();
  expect((await ada(`runs/${resume}/ending?question=${pause.id}`)).text).toContain("skipped by ada");

  await first.stop("SIGKILL");
  await eventually(async () => expect(await ada("questions")).toEqual([]));
  expect(desk.titles()).toBe("t1! t2 theirs theirs");
  // The reads that checked the plan are not counted.
  const [{ tally }] = (await ada("runs")).runs;
  expect(tally.filter(({ isWrite }: { isWrite: boolean }) => !isWrite)).toMatchObject([{ count: 4 }]);
});
