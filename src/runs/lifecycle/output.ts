import { readFileSync } from "node:fs";
import { FIXED_LIMITS, MB } from "../../core/limits.ts";
import { count, middleCut } from "../../platform/text.ts";
import type { FileChange } from "../../core/workspace.ts";
import type { Account, Image } from "../../core/records.ts";

/** The formats that model APIs take, by their first bytes. One bad image would fail the host's whole turn. */
const SIGNATURES: [mimeType: string, start: RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^47494638/],
  ["image/webp", /^52494646.{8}57454250/],
];

/** What a run has printed and shown. */
export class Output {
  printed = "";
  #toldChars = 0;
  #images: Image[] = [];
  #leftOut = 0;

  addImage(data: Uint8Array): void {
    const head = Buffer.from(data.subarray(0, 12)).toString("hex");
    const mimeType = SIGNATURES.find(([, start]) => start.test(head))?.[0];
    if (this.#images.some((image) => Buffer.compare(image.data, data) === 0)) return;
    if (mimeType && this.#hasRoomFor(data.length)) this.#images.push({ mimeType, data });
    else this.#leftOut++;
  }

  addPictures(files: readonly FileChange[]): void {
    for (const { path, hostPath, kind, bytes } of files) {
      if (kind === "deleted" || !/\.(png|jpe?g|gif|webp)$/i.test(path)) continue;
      try {
        if (this.#hasRoomFor(bytes)) this.addImage(readFileSync(hostPath));
        else this.#leftOut++;
      } catch {
        this.#leftOut++;
      }
    }
  }

  /** What no reply has told yet. */
  untold(): { printed: string; images: Image[]; notes: string[] } {
    const { replyImages, imageBytes } = FIXED_LIMITS;
    const rule = `a reply holds ${replyImages} PNG, JPEG, GIF or WebP images of up to ${imageBytes / MB} MB`;
    const notes = this.#leftOut > 0 ? [`${count(this.#leftOut, "image")} left out: ${rule}.`] : [];
    return { printed: this.printed.slice(this.#toldChars), images: [...this.#images], notes };
  }

  markTold(): void {
    this.#toldChars = this.printed.length;
    this.#images = [];
    this.#leftOut = 0;
  }

  #hasRoomFor(bytes: number): boolean {
    return this.#images.length < FIXED_LIMITS.replyImages && bytes <= FIXED_LIMITS.imageBytes;
  }
}

/** A store keeps what one reply can hold. */
export function forKeeping(account: Account, maxChars: number, wasLeft: boolean): Account {
  const { printed, value, images } = account;
  // A slice would keep the whole of a long text in memory, so it is copied.
  const kept = (text: string): string =>
    text.length > maxChars ? Buffer.from(middleCut(text, maxChars)).toString() : text;
  const texts = { printed: kept(printed), value: value && { text: kept(value.text) } };
  return { ...account, ...texts, images: wasLeft ? images : [] };
}
