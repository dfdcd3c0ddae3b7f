import { grouped } from "../../platform/maps.ts";

type Header = [name: string, value: string];

/** Headers that describe one connection. They cross the gateway in neither direction. */
const HOP_BY_HOP = /^(connection|keep-alive|proxy-connection|te|trailer|transfer-encoding|upgrade)$/i;

/** With a `Host` of its own choice, a script would reach other sites at an allowed address. */
const SET_BY_GATEWAY = /^(host|content-length|expect)$/i;

/** Node refuses a name or value that holds a line break, so none can start another header. */
export function requestHeaders(headers: Header[], bodyBytes: number): Record<string, string[]> {
  const passed = headers.filter(([name]) => !HOP_BY_HOP.test(name) && !SET_BY_GATEWAY.test(name));
  const values = grouped(passed.map(([name, value]) => [name.toLowerCase(), value]));
  // Node would send a GET's body unframed, and the server would read it as a second request.
  if (bodyBytes > 0) values.set("content-length", [String(bodyBytes)]);
  return Object.fromEntries(values);
}

/** `raw` holds names and values in turn. */
export function responseHeaders(raw: string[]): Header[] {
  return raw.flatMap((name, index): Header[] =>
    index % 2 === 0 && !HOP_BY_HOP.test(name) ? [[name, raw[index + 1] ?? ""]] : [],
  );
}
