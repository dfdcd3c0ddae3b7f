/** A file that a package needs: a wheel, or a zip of the shared libraries that Pyodide builds. */
export interface Wheel {
  /** The package's normal name. */
  name: string;
  version: string;
  url: string;
  sha256: string;
  /** The top-level modules in it. */
  modules: string[];
}

/** The normal name of the package in a requirement: "Foo_Bar[x]>=1" gives "foo-bar". */
export function packageName(requirement: string): string {
  const [name = ""] = /^[\w.-]*/.exec(requirement.trim()) ?? [];
  return name.toLowerCase().replaceAll(/[-_.]+/g, "-");
}
