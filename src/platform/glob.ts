import { createRequire } from "node:module";
import type Picomatch from "picomatch";

const OPTIONS = { noextglob: true, windows: false, flags: "s" };

/** Whether `name` fits a glob with `*`, `?`, `[ab]` and `{a,b}`. */
export function matchesGlob(glob: string, name: string): boolean {
  if (glob === name || !/[*?[{]/.test(glob)) return glob === name;
  // The library is loaded here, since most configs have no glob.
  const picomatch: typeof Picomatch = createRequire(import.meta.url)("picomatch");
  return picomatch.isMatch(asName(name), asName(glob.replaceAll(/[()|"\\+]/g, "\\$&")), OPTIONS);
}

/** The library matches paths. This hides slashes, and the dots and emptiness that mean something at a path's ends. */
function asName(text: string): string {
  return `<${text.replaceAll("/", "\uE000")}>`;
}
