// All but the resolver, which has to be fetched: test/suites/packages runs the real one.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { userFolders } from "../../../src/platform/paths.ts";
import type { Sandbox, SandboxPool, Service } from "../../../src/core/sandbox.ts";
import { DEFAULT_SETTINGS, type Settings } from "../../../src/core/settings.ts";
import { Downloader } from "../../../src/services/packages/downloader.ts";
import type { Task } from "../../../src/services/packages/fetcher.ts";
import { packageService } from "../../../src/services/packages/service.ts";
import { packageName } from "../../../src/services/packages/builds.ts";
import { tempFolder } from "../../support/folders.ts";
import { startSandbox, testPool } from "../../support/sandbox.ts";
import { buildWheel, serveIndex, type WheelFile } from "./index-server.ts";

const leaf = buildWheel("leaf", {
  files: { "leaf-1.0.data/purelib/leaf.py": "colour = 'green'" },
});
const known: Record<string, WheelFile[]> = {
  tree: [buildWheel("tree", { files: { "tree/__init__.py": "import leaf\ncolour = leaf.colour" } }), leaf],
  rock: [buildWheel("rock")],
  tabulate: [buildWheel("tabulate")],
  forged: [{ ...buildWheel("forged"), sha256: "0".repeat(64) }],
};
const server = await serveIndex(Object.values(known).flat());

const { signal } = new AbortController();
const call = async (service: Service, method: string, params: object = {}): Promise<any> =>
  service[method]!({ params: params as never, body: new Uint8Array(), signal });

/** Stands in for the resolver's sandbox: it takes a Pyodide build, else what `known` holds. */
function resolverPool(tasks: Task[]): SandboxPool {
  const run: Sandbox["run"] = async (script, service) => {
    const { resolve: task } = script.task as { resolve: Task };
    tasks.push(task);
    const name = packageName(task.requirement);
    const fromIndex = known[name]?.map(({ fileName, sha256 }) => {
      const [module = "", version] = fileName.split("-");
      return { name: module, version, url: `${server.mirror}/${fileName}`, sha256, modules: [module] };
    });
    const build = task.builds.find((candidate) => candidate.name === name);
    const wheels = build ? [build] : fromIndex;
    if (!wheels) return { notes: [], error: { type: "", text: "", message: "No such package." } };
    await call(service, "packages.resolved", { wheels });
    return { notes: [] };
  };
  return { take: async () => ({ run, close: async () => {} }) as Sandbox, close: async () => {} };
}

function gateway(settings: Partial<Settings>, cacheHome = tempFolder()) {
  const tasks: Task[] = [];
  const service = packageService({
    settings: { ...DEFAULT_SETTINGS, packageIndex: server.index, pyodideMirror: server.mirror, ...settings },
    pool: resolverPool(tasks),
    log() {},
    signal,
  });
  vi.stubEnv("XDG_CACHE_HOME", cacheHome);
  const find = async (module: string, fromScript = true) =>
    (await call(service, "packages.find", { module, fromScript })).result;
  return { service, tasks, find, cacheHome };
}

afterEach(() => vi.unstubAllEnvs());

test("a script imports what is configured, and a failed package fails only its own import", async () => {
  const { run } = await startSandbox({}, { packages: ["typo", "tree", "rock"] }, testPool());
  const { service, tasks } = gateway({ packages: ["typo", "tree", "rock"] });
  expect((await run("import json\n1", { service })).value?.data).toBe(1);
  expect(tasks).toEqual([]);

  const code = `import tree, importlib.metadata as metadata\n[tree.colour, sorted(found.name for found in metadata.distributions())]`;
  expect((await run(code, { service })).value?.data).toEqual(["green", ["leaf", "tree"]]);
  const { error } = await run("import typo", { service });
  expect(error?.type).toBe("ModuleNotFoundError");
  expect(error?.text).toContain('The package "typo" could not be installed. No such package.');
  expect((await run("import rock\nrock.version", { service })).value?.data).toBe("1.0");
});

test("each package keeps the versions that earlier ones chose", async () => {
  const { find, tasks } = gateway({ packages: ["tree", "rock>=1"] });
  await find("rock");
  expect(tasks.at(-1)?.constraints).toEqual(["rock>=1", "tree==1.0", "leaf==1.0"]);
});

test("many requests for one package start one resolver", async () => {
  const { find, tasks } = gateway({ autoLoadPackages: ["typo"] });
  await Promise.all([1, 2, 3].map(() => find("typo")));
  expect(tasks).toHaveLength(1);
});

test("a second gateway needs neither the resolver nor the network", async () => {
  const first = gateway({ packages: ["tree"] });
  const found = await first.find("tree");
  const requests = server.requests.length;
  const second = gateway({ packages: ["tree"] }, first.cacheHome);
  expect(await second.find("tree")).toEqual(found);
  expect((await call(second.service, "packages.read", leaf)).body).toEqual(Buffer.from(leaf.bytes));
  expect([second.tasks.length, server.requests.length]).toEqual([0, requests]);
});

test("gateways fill one cache at once, and mend it when it is damaged", async () => {
  const cacheHome = tempFolder();
  const findAll = () =>
    Promise.all([1, 2, 3].map(() => gateway({ packages: ["tree"] }, cacheHome).find("tree")));
  const found = await findAll();
  expect(found.map(({ wheels }) => wheels.length)).toEqual([2, 2, 2]);
  for (const kind of ["wheels", "resolutions"]) {
    const folder = join(userFolders().cache, "packages/v1", kind);
    for (const file of readdirSync(folder)) writeFileSync(join(folder, file), "[{");
    const { service, find } = gateway({ packages: ["tree"] }, cacheHome);
    expect(await find("tree")).toEqual(found[0]);
    expect((await call(service, "packages.read", leaf)).body).toEqual(Buffer.from(leaf.bytes));
  }
});

test("a wheel that misses its hash is refused", async () => {
  const { wheels, advice } = await gateway({ packages: ["forged"] }).find("forged");
  expect(wheels).toEqual([]);
  expect(advice).toMatch(/forged-1.0.*does not match its SHA-256 hash/);
});

test("a script reads only wheels that its own settings led to", async () => {
  const first = gateway({ packages: ["tree"] });
  await first.find("tree");
  const { service } = gateway({}, first.cacheHome);
  await expect(call(service, "packages.read", leaf)).rejects.toThrow("No import has led to that wheel");
  expect(Object.keys(service)).toEqual(["packages.find", "packages.read", "packages.zones"]);
});

test.each<[Settings["autoLoadPackages"], string, boolean, string[]]>([
  [false, "tabulate", true, []],
  [true, "tabulate", true, ["tabulate"]],
  [true, "tabulate", false, []],
  [true, "rock", true, []],
  [true, "constructor", true, []],
  [true, "PIL", true, ["pillow"]],
  [["Rock==1.0"], "rock", true, ["Rock==1.0"]],
])(
  "with autoLoadPackages %j, %s (from the script: %s) fetches %j",
  async (autoLoadPackages, module, fromScript, fetched) => {
    const { find, tasks } = gateway({ autoLoadPackages });
    await find(module, fromScript);
    expect(tasks.map(({ requirement }) => requirement)).toEqual(fetched);
  },
);

test("the advice names the package that holds a module", async () => {
  expect((await gateway({}).find("sklearn")).advice).toContain(
    'add "scikit-learn" to the "packages" setting',
  );
});

test("without Pyodide's build, the index is tried only for a name that is trusted there", async () => {
  const { find, tasks } = gateway({ autoLoadPackages: true });
  expect((await find("PIL")).advice).toMatch(/status 404\. The "pyodideMirror" setting/);
  await find("requests");
  expect(tasks.filter(({ builds }) => builds.length === 0).map(({ requirement }) => requirement)).toEqual([
    "requests",
  ]);
});

test("a failed package is tried again for a script's import, not for a library's", async () => {
  const { find, tasks } = gateway({ packages: ["typo", "rock"] });
  await find("typo");
  await find("optional", false);
  await find("rock");
  expect(tasks).toHaveLength(2);
  await find("typo");
  expect(tasks).toHaveLength(3);
});

test("an index's password goes to that index, and to no message", async () => {
  const guarded = await serveIndex([], { authorization: `Basic ${btoa("me:p@ss")}` });
  const downloader = new Downloader(1, signal);
  const index = downloader.adopt(`http://me:p%40ss@${guarded.host}/simple/`, "");
  expect(index).toBe(guarded.index);
  await expect(downloader.get(`${index}/rock/`)).rejects.toThrow(`${guarded.host} answered with status 404.`);
  await downloader.get(`${server.index}/rock/`);
  expect(server.requests.at(-1)?.headers.authorization).toBeUndefined();
});

test("a download is bounded", async () => {
  await expect(new Downloader(0, signal).get(`${server.mirror}/${leaf.fileName}`)).rejects.toThrow(
    "maxResultSize",
  );
});
