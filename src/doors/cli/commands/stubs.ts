import { resolve } from "node:path";
import type { Command } from "commander";
import { messageOf } from "../../../platform/errors.ts";
import { count } from "../../../platform/text.ts";
import { addConfigFlags, type ConfigFlags } from "../config-flags.ts";
import { print, tell } from "../terminal.ts";

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Write .pyi files, so that your editor knows the tools.")
    .option("-o, --out <folder>", "where to write them", "typings")
    .action(async (flags: ConfigFlags & { out: string }) => {
      const { openCodeMode } = await import("../open.ts");
      const { stubFiles } = await import("../../../catalog/stubs/index.ts");
      const { writeStubs } = await import("../../../catalog/stubs/write.ts");
      await using codemode = openCodeMode(flags);
      const { registry, settings } = await codemode.gateway;
      const sources = registry.sources.filter((source) => source.exposure !== "none");
      const loads = await Promise.allSettled(sources.map((source) => source.load()));
      const folder = resolve(flags.out);
      writeStubs(folder, stubFiles(registry, Object.keys(settings.globals)));
      print(folder);
      const tools = sources.flatMap((source) => source.listing()?.tools ?? []);
      tell(`Wrote stubs for ${count(tools.length, "tool")}.`);
      for (const load of loads.filter((one) => one.status === "rejected")) {
        tell(`${messageOf(load.reason)}\nIts stub has the tools that it last listed, or takes any name.`);
        process.exitCode = 1;
      }
    });
}
