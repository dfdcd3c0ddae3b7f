import { expect, test } from "vitest";
import { ASK, crmProject, testAccepted } from "../../ledger/accepted.ts";
import { codemode } from "../../support/cli.ts";
import { newDatabase } from "./postgres.ts";

testAccepted(newDatabase, (_first, second) => second);

test("`approve --always` reaches a store that only the gateway's config names", async () => {
  const { machine } = crmProject({ store: await newDatabase(), policy: ASK });
  const { start, env } = machine();
  const { execute } = await start();
  const { resume } = await execute("await crm.wipe(table=1)");
  await codemode(["approve", resume, "--always"], { env });
  await execute({ resume });
  expect(await machine().verdict('{"table": 1}')).toContain("approved for good");
});
