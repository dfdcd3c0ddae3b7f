import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { serve } from "./loopback.ts";

/** A site with one path for each behaviour. Any other path echoes the request as JSON. */
export function serveSite() {
  return serve((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://site");
    const number = (name: string) => Number(searchParams.get(name));
    switch (pathname) {
      case "/redirect":
        return response
          .writeHead(number("status") || 302, { location: searchParams.get("to") ?? request.url })
          .end();
      case "/missing":
        return response.writeHead(404).end("no such page");
      case "/cookies":
        return response.setHeader("set-cookie", ["a=1", "b=2"]).end();
      case "/gzip":
        return response.setHeader("content-encoding", "gzip").end(gzipSync("unpacked"));
      case "/bytes":
        response.write(Buffer.alloc(number("count"), 0xff));
        return response.end();
      case "/unfinished":
        return response
          .writeHead(200, { "content-length": number("announced") })
          .write(Buffer.alloc(number("count")));
      case "/silent":
        return;
      default:
        return void text(request).then((body) =>
          response.end(
            JSON.stringify({ method: request.method, url: request.url, headers: request.headers, body }),
          ),
        );
    }
  });
}
