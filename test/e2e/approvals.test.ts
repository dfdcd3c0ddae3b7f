import { beforeAll, describe, expect, test } from "vitest";
import { readAudit } from "../../src/ledger/audit/reader.ts";
import { codemode } from "../support/cli.ts";
import { startHost } from "../support/host.ts";
import { mockServer } from "../support/servers.ts";

const config = { mcpServers: { mock: mockServer() }, codemode: { policy: { ask: ["mock.append"] } } };

describe.each(["legacy", "modern"] as const)("a %s host that can elicit", (era) => {
  let host: Awaited<ReturnType<typeof startHost>>;
  let asked: any[];
  let answer: object;
  const run = (code: string, given: object) => {
    [asked, answer] = [[], given];
    return host.execute(code);
  };
  const decide = (decision: string) => ({ action: "accept", content: { decision } });

  beforeAll(async () => {
    host = await startHost({ era, config, elicit: (params) => (asked.push(params), answer) });
  });

  test("shows the tool and its exact arguments, and the script runs once", async () => {
    const { text } = await run("print('a')\nawait mock.append(row=9007199254740993)", decide("once"));
    expect(text).toBe('a\n{"count": 1}');
    expect(asked).toMatchObject([
      { message: expect.stringMatching(/mock\.append[^]*row: 9007199254740993/) },
    ]);
    expect(asked[0].requestedSchema.properties.decision.enum).toEqual(["once", "run", "deny"]);
    await expect
      .poll(() => [...readAudit(() => {})].findLast(({ event }) => event === "answer"))
      .toMatchObject({ isAccepted: true, route: "host", by: expect.any(String) });
  });

  test("is asked once for a hundred calls", async () => {
    const { text } = await run("[await mock.append(row=i) for i in range(100)][-1].count", decide("run"));
    expect([text, asked.length]).toEqual(["101", 1]);
  });

  test.each([decide("deny"), { action: "decline" }, { action: "cancel" }])(
    "can refuse: %j",
    async (refusal) => {
      expect((await run("await mock.append(row=0)", refusal)).text).toMatch(/PolicyError.*did not approve/);
      expect((await host.execute("len(await mock.rows())")).text).toBe("101");
    },
  );

  test("can allow once more often than a call has rounds", async () => {
    let reply = await run("[await mock.append(row=i) for i in range(12)][-1].count", decide("once"));
    while (reply.resume) reply = await host.execute({ resume: reply.resume });
    expect([reply.text, asked.length]).toEqual(["113", 12]);
  });

  test("answers an upstream's own question", async () => {
    const { text } = await run("(await mock.elicit()).content.name", {
      action: "accept",
      content: { name: "blue" },
    });
    expect([text, asked[0].message]).toEqual(["blue", "mock.elicit asks: Your name?"]);
  });
});

describe("a host that cannot elicit", () => {
  let host: Awaited<ReturnType<typeof startHost>>;
  beforeAll(async () => void (host = await startHost({ config })));

  test("is told the command, and goes on once the user has run it", async () => {
    const { text, resume, isError } = await host.execute("print('a')\nawait mock.append(row='\\x1b[2J')");
    expect([text, isError]).toEqual([expect.stringContaining(`codemode approve ${resume}`), false]);
    expect((await host.execute("1")).text).toContain(`run ${resume} is parked`);
    expect((await codemode(["approve"])).stdout).toContain(`${resume}  needs approval of mock.append`);

    const unconfirmed = await codemode(["approve", resume]);
    expect([unconfirmed.code, unconfirmed.stderr]).toEqual([2, expect.stringContaining("pass --yes")]);
    const approved = await codemode(["approve", resume, "--yes"]);
    expect([approved.code, approved.stderr]).toEqual([
      0,
      expect.stringContaining(String.raw`row: "\u001b[2J"`),
    ]);
    expect((await host.execute({ resume })).text).toBe('{"count": 1}');
    expect((await codemode(["approve", resume, "--yes"])).stderr).toContain("is not parked");
  });

  test("sends nothing that the user denies, or that is cancelled while parked", async () => {
    const denied = await host.execute("await mock.append(row=2)");
    expect((await codemode(["approve", denied.resume, "--answer", '{"decision": "yes"}'])).code).toBe(2);
    await codemode(["approve", denied.resume, "--deny"]);
    expect((await host.execute({ resume: denied.resume })).text).toContain("PolicyError");
    const cancelled = await host.execute("await mock.append(row=3)");
    expect((await host.execute({ resume: cancelled.resume, cancel: true })).text).toContain("Cancelled");
    expect((await host.execute("len(await mock.rows())")).text).toBe("1");
  });

  test("can have the user fill in an upstream's form", async () => {
    const { resume } = await host.execute("(await mock.elicit()).content.name");
    await codemode(["approve", resume, "--answer", '{"name": "blue"}']);
    expect((await host.execute({ resume })).text).toBe("blue");
  });
});

test("a modern host's request state approves nothing without the question's token", async () => {
  const { client, execute } = await startHost({ era: "modern", config });
  const { resume } = await execute("await mock.append(row=1)");
  const inputResponses = { answer: { action: "accept", content: { decision: "run" } } };
  const params = {
    name: "execute_code",
    arguments: { resume },
    requestState: `${resume} guess 1`,
    inputResponses,
  };
  await expect(client.request({ method: "tools/call", params }, { timeout: 500 })).rejects.toThrow(
    /timed out/i,
  );
  expect((await codemode(["approve"])).stdout).toContain(resume);
});
