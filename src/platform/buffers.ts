const MB = 1024 * 1024;

/** glibc keeps freed blocks of up to 32 MB for reuse, and gives larger ones back. Untouched pages cost nothing. */
const RETURNED_BYTES = 33 * MB;

/** A buffer of at least `bytes`. A large one goes back to the system when it is freed, so an idle gateway stays small. */
export function roomFor(bytes: number): Buffer {
  return Buffer.allocUnsafe(bytes < MB ? bytes : Math.max(bytes, RETURNED_BYTES));
}

export function utf8Of(text: string): Buffer {
  const room = roomFor(Buffer.byteLength(text));
  return room.subarray(0, room.write(text));
}

/** All of a body. `check` hears its size after each piece, and throws to give up. */
export async function readAll(
  body: AsyncIterable<Uint8Array> | null,
  check: (totalBytes: number) => void,
): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    check((bytes += chunk.length));
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
