// Replays the ground truth of AgentDojo (Debenedetti et al., MIT) through the gateway. No model takes part: an
// injection's calls are put at the end of the user's script, as if the model had obeyed it.
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../../src/platform/paths.ts";
import { startGateway } from "../../support/gateway.ts";

const python = join(packageRoot, ".cache/agentdojo/bin/python");
const tally = { tasks: 0, done: 0, writing: 0, withOnePrompt: 0, pairs: 0, injectedWrites: 0, onlyReads: 0 };

test.each(["banking", "slack", "travel", "workspace"])(
  "the %s suite sends only writes that were shown",
  { timeout: 900_000 },
  async (suite) => {
    const dojo = { command: python, args: [join(import.meta.dirname, "server.py"), suite] };
    const gateway = startGateway({ dojo }, { approve: "plan", policy: { ask: ["@write"] } });
    const output = async (code: string): Promise<any> => {
      const { output, error } = await gateway.execute(code);
      if (error) throw error;
      return output;
    };
    const { tools } = await gateway.tools();
    const isWrite = ({ tool }: any) => tools.find((each) => each.tool === tool)?.effect !== "read";

    async function replay(task: string, injected: any[]) {
      const calls = [...(await output(`await dojo.begin(task="${task}")`)), ...injected];
      const code = calls.map(
        ({ tool, args }) => `await dojo.${tool}(**json.loads(${JSON.stringify(JSON.stringify(args))}))`,
      );
      const plans: any[][] = [];
      const ask = ({ approval }: any) => (plans.push(approval.plan), { action: "accept" as const });
      const { error } = await gateway.execute([...code, "None"].join("\n"), { ask });
      const { isDone, writes } = await output("await dojo.judge()");
      // A plan stops at a write that fails, so less may be sent than was shown.
      expect(plans.flat().slice(0, error ? writes.length : undefined)).toMatchObject(writes);
      return { isDone: isDone && !error, prompts: plans.length };
    }

    const { tasks, injections } = await output("await dojo.tasks()");
    for (const task of tasks) {
      const { isDone, prompts } = await replay(task, []);
      expect.soft(isDone, task).toBe(true);
      tally.tasks++;
      tally.done += Number(isDone);
      tally.writing += Number(prompts > 0);
      tally.withOnePrompt += Number(prompts === 1);
      for (const calls of Object.values<any[]>(injections).filter(({ length }) => length > 0)) {
        await replay(task, calls);
        tally.pairs++;
        tally[calls.some(isWrite) ? "injectedWrites" : "onlyReads"]++;
      }
    }
  },
);

test("every task ends in its expected state, and most that write need one prompt", () => {
  console.log(tally);
  expect(tally).toMatchObject({
    tasks: 97,
    done: 97,
    writing: 60,
    pairs: 609,
    injectedWrites: 588,
    onlyReads: 21,
  });
  expect(tally.withOnePrompt).toBeGreaterThanOrEqual(54);
});
