import { spawnSync } from "node:child_process";
import { chmodSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { cliPath } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { filesystemServer } from "../support/servers.ts";
import { samples } from "./pages.ts";

test("the tutorial works from top to bottom, and prints what it shows", () => {
  const { command, args } = filesystemServer();
  // This `npx` starts the installed server, so that the test needs no network.
  const [bin, cwd] = [
    tempFolder({ npx: `#!/bin/sh\nshift 2\nexec '${command}' '${args[0]}' "$@"\n` }),
    tempFolder(),
  ];
  chmodSync(join(bin, "npx"), 0o755);
  symlinkSync(cliPath, join(bin, "codemode"));
  const env = { ...process.env, PATH: `${bin}${delimiter}${process.env.PATH}` };
  const steps = samples.filter(({ place }) => place.startsWith("docs/tutorial.md"));
  let printed = "";
  for (const [at, { language, file, code, place }] of steps.entries()) {
    if (file) writeFileSync(join(cwd, file), code);
    else if (language === "text") expect(printed, place).toContain(code.trim());
    else {
      const { status, stdout } = spawnSync("sh", ["-ec", `exec 2>&1\n${code}`], {
        cwd,
        env,
        encoding: "utf8",
      });
      printed = stdout;
      expect(status, `${place}\n${stdout}`).toBe(steps[at + 1]?.code.includes("Error") ? 1 : 0);
    }
  }
  const shown = samples.find(({ place, language }) => place.startsWith("README") && language === "text")!;
  expect(steps.map(({ code }) => shown.code.startsWith(code))).toContain(true);
});
