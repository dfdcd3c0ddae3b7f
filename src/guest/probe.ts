// The self-test of a wall behind Deno. It prints what it could do and should not, and fails if it cannot do its work.
const [outside = ""] = Deno.args;

Deno.readFileSync(new URL(import.meta.url));
await WebAssembly.instantiate(Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0));
crypto.getRandomValues(new Uint8Array(1));

const BARRED: Record<string, () => unknown> = {
  read: () => Deno.readFileSync(outside),
  write: () => Deno.removeSync(Deno.makeTempFileSync({ dir: "/tmp" })),
  network: () => Deno.listen({ hostname: "127.0.0.1", port: 0 }).close(),
  process: () => new Deno.Command(Deno.execPath(), { args: ["--version"] }).outputSync(),
};

function works(action: () => unknown): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

console.log(JSON.stringify(Object.keys(BARRED).filter((name) => works(BARRED[name]!))));
