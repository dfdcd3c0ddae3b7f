const LONG = "i64";

/** Linux passes a variadic function's integers as it does any other's, so these can be declared plainly. */
export const libc = Deno.dlopen("libc.so.6", {
  syscall: { parameters: [LONG, LONG, LONG, LONG, LONG], result: "i32" },
  prctl: { parameters: ["i32", LONG, LONG, LONG, LONG], result: "i32" },
  setrlimit: { parameters: ["i32", "buffer"], result: "i32" },
  open: { parameters: ["buffer", "i32"], result: "i32" },
  write: { parameters: ["i32", "buffer", LONG], result: "i32" },
  close: { parameters: ["i32"], result: "i32" },
  execv: { parameters: ["buffer", "buffer"], result: "i32" },
}).symbols;

/** Memory whose address has been handed out, and which must therefore not be collected. */
const pinned: BufferSource[] = [];

export function addressOf(memory: BufferSource): bigint {
  pinned.push(memory);
  return Deno.UnsafePointer.value(Deno.UnsafePointer.of(memory));
}

export function cString(text: string): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode(`${text}\0`);
}

/** A C struct or array of 64-bit fields. */
export function longs(...values: (number | bigint)[]): BigUint64Array<ArrayBuffer> {
  return BigUint64Array.from(values, BigInt);
}

export function prctl(option: number, first: number, second = 0n): boolean {
  return libc.prctl(option, BigInt(first), second, 0n, 0n) === 0;
}

export function syscall(number: number, a: bigint, b = 0n, c = 0n): number {
  return libc.syscall(BigInt(number), a, b, c, 0n);
}
