// Prints what the built gateway would hand to Node's `spawn` on Windows, and starts nothing.
import childProcess from "node:child_process";
import { openStdio } from "../../../dist/sources/mcp/stdio/wire.js";

Object.defineProperty(process, "platform", { value: "win32" });
childProcess.spawn = (command, args, options) => {
  process.stdout.write(JSON.stringify({ command, args, options: { ...options, env: undefined } }));
  return new childProcess.ChildProcess();
};

const [command, ...args] = process.argv.slice(2);
openStdio({ type: "stdio", command, args, env: {} }, { maxBytes: () => 1, env: {} }, {});
