import { expect, test } from "vitest";
import { asking, formsServer } from "../../support/forms.ts";
import { startGateway } from "../../support/gateway.ts";
import { eventually, join, tokensOf } from "../http/team.ts";
import { PATIENT, signIn } from "./client.ts";

const http = { tokens: tokensOf("ada", "bob", "lead"), approvers: ["lead"] };
const settings = { ...PATIENT, http, policy: { ask: ["host.pay"] } };
const codemode = startGateway({ forms: formsServer }, settings, {
  tools: { pay: (amount: unknown) => amount },
});
const { url } = await codemode.serveHttp({ port: 0 });
const [ada, bob, lead, host] = await Promise.all([
  signIn(url, "ada"),
  signIn(url, "bob"),
  signIn(url, "lead"),
  join(url, "ada", { era: "legacy" }),
]);

test("who denied a call is told to its caller and to approvers, and to nobody else", async () => {
  const { resume, text } = await host.execute("await pay(1)");
  expect(text).toContain("Parked");
  const [{ id }] = await lead("questions");
  const path = `runs/${resume}/ending?question=${id}`;
  expect(await ada(path)).toEqual({});
  await lead(`questions/${id}`, { action: "decline" });
  await host.execute({ resume });
  const ending = { text: "It was denied by lead in the console.", at: expect.any(Number) };
  expect(await ada(path)).toEqual(ending);
  expect(await lead(path)).toEqual(ending);
  expect(await bob(path)).toEqual({});
});

test("how a form ended is its caller's alone, and its content is not kept", async () => {
  const { resume } = await host.execute(asking('{"pin":{"type":"string"}}'));
  const [{ id }] = await ada("questions");
  await ada(`questions/${id}`, { action: "accept", entries: ["a private word"] });
  expect(await ada(`runs/${resume}/ending`)).toMatchObject({
    text: "It was answered by ada in the console.",
  });
  expect(await lead(`runs/${resume}/ending`)).toEqual({});
  const kept = await (await codemode.gateway).store.questions.ofJob(resume);
  expect(JSON.stringify(kept)).not.toMatch(/private word|"pin"/);
  await host.execute({ resume });
});

test("a question that expires says so", async () => {
  const brief = startGateway(
    {},
    { ...settings, approvalTimeout: 1 },
    { tools: { pay: (amount: unknown) => amount } },
  );
  const served = await brief.serveHttp({ port: 0 });
  await (await join(served.url, "ada", { era: "legacy" })).execute("await pay(1)");
  const [{ id }] = (await ada("runs")).runs;
  await eventually(async () =>
    expect((await ada(`runs/${id}/ending`)).text).toBe("It expired with no answer."),
  );
});
