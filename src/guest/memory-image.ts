// The snapshot's format: an index's size, the index as JSON, the stretches of Pyodide's memory that it
// lists, and a checksum. Pyodide's own format holds the empty half of the memory too, and is restored
// through a second copy. This one is read straight into place.

/** The private parts of Pyodide that a snapshot needs. */
export interface PyodideModule {
  HEAPU8: Uint8Array;
  growMemory(bytes: number): void;
  API: {
    /** The JavaScript objects that Python holds. */
    serializeHiwireState(): unknown;
    restoreSnapshot(): unknown;
  };
}

interface Index {
  memoryBytes: number;
  stretches: [start: number, end: number][];
  references: unknown;
}

/** Only a whole block of zeros is left out. A gap this large holds only zeros in a fresh instance too. */
const BLOCK_BYTES = 256 * 1024;
const WORD_BYTES = 4;

export function saveImage({ HEAPU8: memory, API }: PyodideModule): Uint8Array[] {
  const stretches: Index["stretches"] = [];
  for (let start = 0; start < memory.length; start += BLOCK_BYTES) {
    const block = memory.subarray(start, start + BLOCK_BYTES);
    if (block.some(Boolean)) stretches.push([start, start + block.length]);
  }
  const index: Index = { memoryBytes: memory.length, stretches, references: API.serializeHiwireState() };
  const json = JSON.stringify(index);
  const text = new TextEncoder().encode(json.padEnd(Math.ceil(json.length / WORD_BYTES) * WORD_BYTES));
  const parts = [text, ...stretches.map(([start, end]) => memory.subarray(start, end))];
  return [word(text.length), ...parts, word(parts.reduce(addToChecksum, 0))];
}

/** Gives what Pyodide's `restoreSnapshot` would. One wrong byte could mean wrong answers, so it is checked. */
export function restoreImage(path: string, module: PyodideModule): unknown {
  const file = Deno.openSync(path);
  const fill = (bytes: Uint8Array): Uint8Array => {
    if (file.readSync(bytes) !== bytes.length) throw new Error("The snapshot is cut short.");
    return bytes;
  };
  const readWord = (): number => new DataView(fill(word(0)).buffer).getInt32(0, true);

  const text = fill(new Uint8Array(readWord()));
  const { memoryBytes, stretches, references }: Index = JSON.parse(new TextDecoder().decode(text));
  if (memoryBytes > module.HEAPU8.length) module.growMemory(memoryBytes);
  let checksum = addToChecksum(0, text);
  for (const [start, end] of stretches) {
    checksum = addToChecksum(checksum, fill(module.HEAPU8.subarray(start, end)));
  }
  if (checksum !== readWord()) throw new Error("The snapshot is damaged.");
  file.close();
  return references;
}

function word(value: number): Uint8Array {
  return new Uint8Array(Int32Array.of(value).buffer);
}

/** Detects damage only. Anyone who could forge a snapshot already runs as the user, outside any sandbox. */
function addToChecksum(sum: number, bytes: Uint8Array): number {
  const words = new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / WORD_BYTES);
  for (let at = 0; at < words.length; at++) sum = (Math.imul(sum, 31) + (words[at] ?? 0)) | 0;
  return sum;
}
