// Some system calls are JavaScript functions that WebAssembly imports, and that Emscripten gives no hook for.
// They are bound when Pyodide loads, so each is bound to a function whose target can be set later.

// oxlint-disable-next-line no-explicit-any
type Import = (...args: any[]) => unknown;
type Name = (typeof NAMES)[number];

const NAMES = [
  "_localtime_js",
  "_mktime_js",
  "__syscall_fcntl64",
  "__syscall_fdatasync",
  "__syscall_faccessat",
] as const;

const targets = {} as Record<Name, Import>;

export function makeReplaceable(imports: Record<string, Import>): void {
  for (const name of NAMES) {
    const original = imports[name];
    if (!original) throw new Error(`Pyodide no longer imports ${name}.`);
    targets[name] = original;
    // Emscripten reads the signature from a property of the function.
    imports[name] = Object.assign((...args: unknown[]) => targets[name](...args), original);
  }
}

/** Gives the function that was replaced. */
export function replaceImport(name: Name, target: Import): Import {
  const replaced = targets[name];
  targets[name] = target;
  return replaced;
}
