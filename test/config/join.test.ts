import { expect, test } from "vitest";
import { configFrom } from "../../src/config/load.ts";
import { joinConfigs } from "../../src/config/settings/merge.ts";
import { tempFolder } from "../support/folders.ts";

const llm = (model: string) => ({ baseUrl: "http://127.0.0.1:1/v1", model });

async function joined(...all: object[]) {
  const configs = await Promise.all(all.map((codemode) => configFrom({ codemode }, tempFolder())));
  return configs.reduce(joinConfigs).settings;
}

test("`llm` and `expose` are those of the first config that has them", async () => {
  const settings = await joined(
    {},
    {},
    { llm: llm("a"), expose: ["a.*"] },
    { llm: llm("b"), expose: ["b.*"] },
  );
  expect([settings.llm?.model, settings.expose]).toEqual(["a", ["a.*"]]);
});
