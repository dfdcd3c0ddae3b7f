// A snapshot with one wrong byte may start and then compute wrong answers, so it ends in a checksum.
// This finds damage, not forgery: whoever can write the user's cache needs no sandbox escape.

const CHECKSUM_BYTES = 4;

export function withChecksum(content: Uint8Array): Uint8Array {
  const sealed = new Uint8Array(content.length + CHECKSUM_BYTES);
  sealed.set(content);
  new DataView(sealed.buffer).setInt32(content.length, checksum(content));
  return sealed;
}

export function checkedContent(sealed: Uint8Array): Uint8Array {
  const content = sealed.subarray(0, -CHECKSUM_BYTES);
  const isWhole =
    content.length > 0 && new DataView(sealed.buffer).getInt32(content.length) === checksum(content);
  if (!isWhole) throw new Error("The snapshot is damaged.");
  return content;
}

function checksum(content: Uint8Array): number {
  const words = new Int32Array(content.buffer, content.byteOffset, content.length >> 2);
  let sum = content.length;
  for (let at = 0; at < words.length; at++) sum = (Math.imul(sum, 31) + (words[at] ?? 0)) | 0;
  return sum;
}
