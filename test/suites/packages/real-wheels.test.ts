import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { userFolders } from "../../../src/platform/paths.ts";
import { pyodideVersion } from "../../../src/services/packages/builds.ts";
import { serveSite } from "../../services/network/site.ts";
import { serveIndex } from "../../services/packages/index-server.ts";
import { realWheels, startSession } from "./session.ts";

const { index: packageIndex } = await serveIndex(realWheels, { format: "json" });

test("pure wheels load with their dependencies, and again with the index gone", async () => {
  const server = await serveIndex(realWheels);
  const settings = { packageIndex: server.index, packages: ["tabulate", "openpyxl"] };
  const code = `
import io, openpyxl, tabulate
book, file = openpyxl.Workbook(), io.BytesIO()
book.active.append(["a", 1])
book.save(file)
tabulate.tabulate(openpyxl.load_workbook(file).active.values, tablefmt="plain")`;
  expect(await (await startSession(settings)).value(code)).toBe("a  1");
  server.close();
  expect(await (await startSession(settings)).value(code)).toBe("a  1");
});

test("compiled wheels load", async () => {
  const { value } = await startSession({ packageIndex, packages: ["numpy>=2.6.0rc1", "msgspec"] });
  expect(await value("import numpy\nnumpy.linalg.solve([[2, 0], [0, 4]], [2, 8]).tolist()")).toEqual([1, 2]);
  expect(await value("import numpy.random\nnumpy.random.default_rng(1).random(3).size")).toBe(3);
  const converted = await value(`[numpy.float32(0.1), numpy.datetime64("2026-03-01", "ns")]`);
  expect(converted).toEqual([0.1, "2026-03-01T00:00:00.000000000"]);
  expect(await value(`import msgspec\nmsgspec.json.decode(b"[1]", type=list[int])`)).toEqual([1]);
});

test("a later session gets a wheel's bytecode", async () => {
  const settings = { packageIndex, packages: ["numpy>=2.6.0rc1"] };
  await (await startSession(settings)).value("import numpy");
  const { sha256 } = realWheels.find(({ fileName }) => fileName.startsWith("numpy"))!;
  const file = join(userFolders().cache, "packages/v1/compiled", `${pyodideVersion}-${sha256}`);
  await vi.waitUntil(() => existsSync(file), 110_000);
  const code = "import numpy, os\n[os.path.exists(numpy.__cached__), int(numpy.arange(4).sum())]";
  expect(await (await startSession(settings)).value(code)).toEqual([true, 6]);
});

test("an import loads a package from the allowlist, and no other", async () => {
  const { value, failure } = await startSession({ packageIndex, autoLoadPackages: true });
  expect(await value("from tabulate import tabulate\ncallable(tabulate)")).toBe(true);
  expect(await failure("import et_xmlfile")).toContain('"packages" setting');
});

test("requests and httpx go through the gateway", async () => {
  const [site, forbidden] = [await serveSite(), await serveSite()];
  const { value, failure } = await startSession({
    packageIndex,
    packages: ["requests", "httpx"],
    allowNet: [site.host],
    globals: { site: site.url, forbidden: forbidden.url },
  });
  await value("import httpx, requests");
  for (const client of ["requests.Session()", "httpx.Client(follow_redirects=True)"]) {
    await value(`client = ${client}\nclient.get(site + "/cookies")\nNone`);
    expect(await value(`client.post(site + "/redirect?status=307&to=/", json=[1]).json()`)).toMatchObject({
      headers: { cookie: "a=1; b=2" },
      body: "[1]",
    });
    expect(await value(`client.get(site + "/gzip").text`)).toBe("unpacked");
    expect(await failure(`client.get(site + "/silent", timeout=0.05)`)).toContain("ReadTimeout");
    expect(await failure(`client.get(f"{site}/redirect?to={forbidden}")`)).toContain('"allowNet"');
    expect(await failure(`client.get(site.replace("http", "https"))`)).toMatch(/The request to .* failed/);
  }
  expect(await value(`(await httpx.AsyncClient().get(site + "/missing")).status_code`)).toBe(404);
  expect(forbidden.requests).toEqual([]);
});
