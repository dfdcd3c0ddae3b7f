// The hashes of Pyodide's builds are pinned and their files cannot be had from an index. So a mirror
// here serves other files, and the list is given their hashes.
import { expect, test, vi } from "vitest";
import type * as Builds from "../../../src/services/packages/builds.ts";
import { buildWheel, serveIndex, wheelFile } from "../../services/packages/index-server.ts";
import { realWheels, startSession } from "./session.ts";

const { pyodideBuilds } = await vi.importActual<typeof Builds>("../../../src/services/packages/builds.ts");
const real = (name: string) => realWheels.find(({ fileName }) => fileName.startsWith(`${name}-`))!.bytes;
const served = (name: string, bytes: Uint8Array) =>
  wheelFile(
    pyodideBuilds("")
      .find((build) => build.name === name)!
      .url.slice(1),
    bytes,
  );

/** A WebAssembly shared library with nothing in it but its `dylink.0` section. */
function sharedLibrary(needed: string[] = [], runPaths: string[] = []): Uint8Array {
  const sized = (bytes: Iterable<number>) => [[...bytes].length, ...bytes];
  const memory = [1, ...sized([0, 0, 0, 0])];
  const texts = (items: string[]) =>
    sized([items.length, ...items.flatMap((item) => sized(Buffer.from(item)))]);
  const needs = [2, ...texts(needed), 5, ...texts(runPaths)];
  const section = [...sized(Buffer.from("dylink.0")), ...memory, ...needs];
  return Uint8Array.from([...Buffer.from("\0asm"), 1, 0, 0, 0, 0, ...sized(section)]);
}

const scipy = {
  "scipy/__init__.py": "import ctypes, numpy\nlinked = bool(ctypes.CDLL(__path__[0] + '/blas.so'))",
  "scipy/blas.so": sharedLibrary(["libopenblas.so", "libbundled.so"], ["$ORIGIN/../scipy.libs"]),
  "scipy.libs/libbundled.so": sharedLibrary(),
};
const standIns = [
  served("micropip", real("micropip")),
  served("numpy", real("numpy")),
  served("scipy", buildWheel("scipy", { files: scipy }).bytes),
  served("libopenblas", buildWheel("libopenblas", { files: { "libopenblas.so": sharedLibrary() } }).bytes),
];

vi.mock("../../../src/services/packages/builds.ts", async (original) => ({
  ...(await original<typeof Builds>()),
  pyodideBuilds: (mirror: string) =>
    pyodideBuilds(mirror).map((build) => ({
      ...build,
      ...(build.name === "scipy" && { depends: ["numpy", "libopenblas"] }),
      sha256: standIns.find(({ fileName }) => build.url.endsWith(fileName))?.sha256 ?? build.sha256,
    })),
}));

const mirror = await serveIndex([...standIns, served("six", buildWheel("six").bytes)]);
const index = await serveIndex([buildWheel("six")]);
const settings = { pyodideMirror: mirror.mirror, packageIndex: index.index };

test("a build comes from the mirror with its dependencies, and finds its shared libraries", async () => {
  const { value } = await startSession({ ...settings, autoLoadPackages: true });
  expect(await value("import scipy\n[scipy.linked, int(scipy.numpy.arange(4).sum())]")).toEqual([true, 6]);
});

test("a build that misses its pinned hash is refused, and the index is not tried", async () => {
  const { failure } = await startSession({ ...settings, packages: ["six"] });
  expect(await failure("import six")).toContain("does not match its SHA-256 hash");
  expect(index.requests.map(({ url }) => url)).not.toContain("/simple/six/");
});
