// What can be checked of other platforms from here. `npm run test:wine` runs the Windows builds.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterEach, expect, test, vi } from "vitest";
import { distFile, packageRoot } from "../../src/platform/paths.ts";
import { startDeno } from "../../src/sandbox/confine.ts";
import { bundledDeno, startAdvice } from "../../src/sandbox/deno.ts";
import { seatbelted } from "../../src/sandbox/seatbelt.ts";
import { tempFolder } from "../support/folders.ts";

afterEach(() => void vi.restoreAllMocks());

/** A program in the place of sandbox-exec. `body` runs with just Deno's command line left in its arguments. */
function sandboxExec(body: string): string {
  const file = join(
    tempFolder({ run: `#!/bin/sh\nwhile [ "$1" = -f ] || [ "$1" = -D ]; do shift 2; done\n${body}\n` }),
    "run",
  );
  chmodSync(file, 0o755);
  return file;
}

test.each([
  ["confines nothing", () => sandboxExec('exec "$@"')],
  ["refuses its profile", () => sandboxExec("exit 65")],
  ["is missing", () => join(tempFolder(), "absent")],
])("macOS's sandbox is not used where it %s", async (_, program) => {
  expect(await seatbelted(bundledDeno(), [packageRoot], program())).toBeUndefined();
});

test("where it passes its self-test, paths go to it as parameters", async () => {
  const [program, folder] = [
    sandboxExec("echo []"),
    join(tempFolder({ 'a") (allow default/file': "" }), 'a") (allow default'),
  ];
  const line = await seatbelted(bundledDeno(), [folder], program);
  expect([line?.[0], line?.includes(`READ3=${folder}`), line?.at(-1)]).toEqual([
    program,
    true,
    bundledDeno(),
  ]);
});

test("the self-test tells a kernel's wall from none", async () => {
  const reachOf = async (walls: object) => {
    const args = [join(packageRoot, "package.json")];
    const deno = await startDeno({
      program: distFile("guest/probe.js"),
      args,
      permissions: { read: [] },
      memoryLimit: 64,
      walls,
    });
    return {
      reach: JSON.parse(await text(deno.stdout)),
      isWalled: deno.walls.landlock && deno.walls.seccomp,
    };
  };
  const all = ["read", "write", "network", "process"];
  expect((await reachOf({ deno: false, landlock: false, seccomp: false })).reach).toEqual(all);
  const { reach, isWalled } = await reachOf({ deno: false });
  if (isWalled) expect(reach).toEqual([]);
});

test("on Alpine the advice names musl and denoPath", () => {
  expect(startAdvice(undefined)).not.toContain("musl");
  vi.spyOn(process.report, "getReport").mockReturnValue({ header: {} });
  expect(startAdvice(undefined)).toMatch(/musl.*"denoPath"/);
});
