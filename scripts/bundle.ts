import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { buildSync, type BuildOptions } from "esbuild";

/** Lets CommonJS packages in an ES module bundle require Node's own modules. */
export const REQUIRE_BANNER = {
  js: 'import{createRequire as requireFrom}from"node:module";const require=requireFrom(import.meta.url);',
};

/** Bundles, by default for Node, and writes the licences of the packages that went into it beside the result. */
export function bundle(options: BuildOptions, licenceFile: string): void {
  const { metafile } = buildSync({
    platform: "node",
    target: "node20",
    ...options,
    bundle: true,
    metafile: true,
  });
  const folders = Object.keys(metafile.inputs).flatMap(
    (path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  writeFileSync(licenceFile, [...new Set(folders)].map(licenceOf).join("\n\n"));
}

function licenceOf(folder: string): string {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  if (!file) throw new Error(`${folder} has no licence file, so it cannot be bundled.`);
  return `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
}
