import { describe, expect, test, vi } from "vitest";
import { pyodideBuilds } from "../../../src/services/packages/builds.ts";
import { PackageCache } from "../../../src/services/packages/cache.ts";
import { Downloader } from "../../../src/services/packages/downloader.ts";
import { MICROPIP, micropipWheel } from "../../../src/services/packages/micropip.ts";
import { DEFAULT_INDEX } from "../../../src/services/packages/pip-config.ts";
import { serve } from "../../services/network/loopback.ts";
import { buildWheel, serveIndex, wheelFile } from "../../services/packages/index-server.ts";
import { tempFolder } from "../../support/folders.ts";
import { realWheels, startSession, wheelsFolder } from "./session.ts";

const micropip = realWheels.find(({ fileName }) => fileName.startsWith("micropip"))!;
const wheels = [
  micropip,
  buildWheel("app", {
    requires: ["shared", "picky", 'windows; sys_platform == "win32"', 'bonus; extra == "all"'],
  }),
  buildWheel("picky", { requires: ["shared<2", "app"] }),
  buildWheel("shared", { version: "1.5" }),
  buildWheel("shared", { version: "2.0" }),
  buildWheel("bonus"),
  buildWheel("eager"),
  buildWheel("eager", { version: "2.0", python: ">=3.15" }),
  buildWheel("modern", { requires: ["shared>=2"] }),
  buildWheel("native", { tag: "cp314-cp314-manylinux_2_28_x86_64" }),
  buildWheel("linked", { requires: ["bonus @ http://127.0.0.1/bonus-1.0-py3-none-any.whl"] }),
  { ...buildWheel("unhashed"), sha256: "" },
  { ...buildWheel("forged"), sha256: "0".repeat(64) },
];
const { index: packageIndex } = await serveIndex(wheels);

test("dependencies follow markers and extras, through a cycle and a late bound", async () => {
  const { value } = await startSession({ packageIndex, packages: ["App[all,unknown]"] });
  expect(await value("import app, bonus, shared\nshared.version")).toBe("1.5");
});

test("a release that needs a later Python is passed over", async () => {
  const { value } = await startSession({ packageIndex, packages: ["eager"] });
  expect(await value("import eager\neager.version")).toBe("1.0");
});

test("each failure gives its reason", async () => {
  const reasons = {
    absent: 'has no package named "absent"',
    native: 'no wheel of "native" that is pure Python',
    linked: "by URL",
    unhashed: "no SHA-256 hash",
    forged: "does not match its SHA-256 hash",
    modern: 'no wheel of "shared<2,>=2"',
    "./local.whl": "Write a name",
  };
  const { failure } = await startSession({ packageIndex, packages: [...Object.keys(reasons), "shared<2"] });
  const text = await failure("import native");
  for (const reason of Object.values(reasons)) expect(text).toContain(reason);
});

test("pip's set-up is used: a private index with a password comes before the main one", async () => {
  const authorization = `Basic ${btoa("me:secret")}`;
  const extra = await serveIndex([buildWheel("shared", { version: "0.1" })], { authorization });
  vi.stubEnv("PIP_INDEX_URL", packageIndex);
  vi.stubEnv("PIP_EXTRA_INDEX_URL", `http://me:secret@${extra.host}/simple`);
  const { value } = await startSession({ packages: ["picky"] });
  expect(await value("import picky, shared\nshared.version")).toBe("0.1");
});

test("an index that is down does not pass the question on", async () => {
  const down = await serve((_, response) => response.writeHead(503).end());
  vi.stubEnv("PIP_INDEX_URL", packageIndex);
  vi.stubEnv("PIP_EXTRA_INDEX_URL", down.url);
  expect(await (await startSession({ packages: ["shared"] })).failure("import shared")).toContain(
    "status 503",
  );
});

describe("micropip itself", () => {
  const { signal } = new AbortController();
  const build = pyodideBuilds().find(({ name }) => name === "micropip")!;

  async function fetchInto(indexes: string[], mirrored = [micropip]) {
    const { mirror } = await serveIndex(mirrored);
    vi.stubEnv("XDG_CACHE_HOME", tempFolder());
    const downloader = new Downloader(1, signal);
    const cache = new PackageCache(downloader);
    const mirroredBuild = { ...build, url: `${mirror}/${micropip.fileName}`, sha256: micropip.sha256 };
    return micropipWheel({ indexes, build: mirroredBuild, downloader, cache, signal });
  }

  test("is the version that Pyodide builds", () => expect(MICROPIP.version).toBe(build.version));

  test("comes from the mirror where an index has another file of its name", async () => {
    const { index } = await serveIndex([wheelFile(micropip.fileName, Buffer.from("other"))]);
    expect(await fetchInto([index])).toEqual(micropip.bytes);
    await expect(fetchInto([index], [])).rejects.toThrow(/SHA-256.*404.*"packageIndex" or "pyodideMirror"/);
  });

  test("comes from pip as a last resort", async () => {
    vi.stubEnv("PIP_NO_INDEX", "1");
    vi.stubEnv("PIP_FIND_LINKS", wheelsFolder);
    expect(await fetchInto([DEFAULT_INDEX], [])).toEqual(micropip.bytes);
  });
});
