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
