import { afterAll } from "vitest";
import { CodeMode, type CodeModeOptions, type Settings } from "../../src/index.ts";
import { tempFolder } from "./folders.ts";

const opened: CodeMode[] = [];
afterAll(() => Promise.all(opened.map((each) => each.close())));

/** A gateway in the test's own process, closed when the test file ends. `execute` gives `.reply`, a model's view. */
export function startGateway(
  mcpServers: object = {},
  settings: Settings = {},
  options: CodeModeOptions = {},
) {
  const codemode = new CodeMode({
    config: { mcpServers, codemode: settings },
    cwd: tempFolder(),
    spares: 0,
    ...options,
  });
  opened.push(codemode);
  return codemode;
}
