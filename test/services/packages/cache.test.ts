import { createHash } from "node:crypto";
import { expect, test, vi } from "vitest";
import { PackageCache } from "../../../src/services/packages/cache.ts";
import { Downloader } from "../../../src/services/packages/downloader.ts";
import { tempFolder } from "../../support/folders.ts";

test("a cached resolution that lacks a field counts as missing", () => {
  vi.stubEnv("XDG_CACHE_HOME", tempFolder());
  const cache = new PackageCache(new Downloader(1, new AbortController().signal));
  const sha256 = createHash("sha256").update("wheel").digest("hex");
  cache.add(Buffer.from("wheel"), sha256, "a");
  const wheel = { name: "a", version: "1", url: "a.whl", sha256, modules: ["a"] };
  cache.saveResolution("whole", [wheel]);
  expect(cache.resolution("whole")).toEqual([wheel]);
  for (const field of Object.keys(wheel)) {
    cache.saveResolution(field, [{ ...wheel, [field]: undefined }]);
    expect(cache.resolution(field), field).toBeUndefined();
  }
});
