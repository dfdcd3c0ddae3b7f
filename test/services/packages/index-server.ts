// Wheels that tests build, and a package index on loopback that serves them.
import { createHash } from "node:crypto";
import { zipSync } from "fflate";
import { serve } from "../network/loopback.ts";

export interface WheelFile {
  fileName: string;
  bytes: Uint8Array;
  /** What the index claims. Empty where it gives no hash. */
  sha256: string;
}

export function wheelFile(fileName: string, bytes: Uint8Array): WheelFile {
  return { fileName, bytes, sha256: createHash("sha256").update(bytes).digest("hex") };
}

/** By default the wheel holds one module, of the package's name, which knows its version. */
export function buildWheel(
  name: string,
  {
    version = "1.0",
    requires = [] as string[],
    python = ">=3",
    tag = "py3-none-any",
    files = undefined as Record<string, string | Uint8Array> | undefined,
  } = {},
): WheelFile {
  const metadata = [
    "Metadata-Version: 2.1",
    `Name: ${name}`,
    `Version: ${version}`,
    `Requires-Python: ${python}`,
    "Provides-Extra: all",
    ...requires.map((line) => `Requires-Dist: ${line}`),
  ];
  const texts = {
    ...(files ?? { [`${name}/__init__.py`]: `version = "${version}"` }),
    [`${name}-${version}.dist-info/METADATA`]: metadata.join("\n"),
  };
  const entries = Object.entries(texts).map(([path, text]) => [path, Buffer.from(text)]);
  return wheelFile(`${name}-${version}-${tag}.whl`, zipSync(Object.fromEntries(entries)));
}

/** Pages are under `index`, with relative links. Files are under `mirror`, as on a mirror of Pyodide's builds. */
export async function serveIndex(wheels: WheelFile[], { format = "html", authorization = "" } = {}) {
  const server = await serve((request, response) => {
    if (authorization && request.headers.authorization !== authorization)
      return response.writeHead(401).end();
    const [, kind, name = ""] = (request.url ?? "").split("/");
    const prefix = `${name.replaceAll("-", "_")}-`;
    const found = wheels.filter(({ fileName }) =>
      kind === "files" ? fileName === name : fileName.startsWith(prefix),
    );
    if (found.length === 0) return response.writeHead(404).end();
    if (kind === "files") return response.end(found[0]!.bytes);
    const files = found.map(({ fileName, sha256 }) => ({
      filename: fileName,
      url: `../../files/${fileName}`,
      hashes: { sha256 },
    }));
    if (format === "json") {
      return response
        .setHeader("content-type", "application/vnd.pypi.simple.v1+json")
        .end(JSON.stringify({ name, files }));
    }
    const links = files.map(
      ({ filename, url, hashes: { sha256 } }) =>
        `<a href="${url}${sha256 && `#sha256=${sha256}`}">${filename}</a>`,
    );
    return response.setHeader("content-type", "text/html").end(links.join("\n"));
  });
  return { ...server, index: `${server.url}/simple`, mirror: `${server.url}/files` };
}
