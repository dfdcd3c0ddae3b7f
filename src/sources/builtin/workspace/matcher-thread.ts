// Matches a script's glob or regular expression on a thread of its own, which can be ended if it never returns.
// An accented letter may be stored as one character or as two, so both sides are compared in one form.
import { parentPort, workerData } from "node:worker_threads";
import picomatch from "picomatch";
import { FIXED_LIMITS } from "../../../core/limits.ts";
import { messageOf } from "../../../platform/errors.ts";
import { clip } from "../../../platform/text.ts";
import { decode, encodingOf } from "../../../platform/decode.ts";
import { looksWestern, sampleOf, unknownEncoding } from "./encodings.ts";
import { compilePattern } from "./python-regex.ts";

const MAX_LINE_CHARS = 300;
/** A search reads thousands of files, so each one's encoding is taken from a short sample. */
const SAMPLE_BYTES = 256;
const NOT_ASCII = /[^\0-\x7f]/;

export interface Pattern {
  kind: "glob" | "regex";
  source: string;
  /** That of the files which are not Unicode. */
  encoding?: string;
}

export interface Candidate {
  file: string;
  /** Whole lines. A large file comes in several pieces, one after another. */
  content?: Uint8Array;
  isContinued?: boolean;
}

export type Hit = { file: string; line?: number; text?: string };

/** A batch's hits, or why the search cannot go on. */
export type Answer = { hits: Hit[] } | { refusal: string };

function globMatcher(glob: string): (candidate: Candidate) => Hit[] {
  const isMatch = picomatch(glob, { dot: true, basename: !glob.includes("/"), windows: false });
  return ({ file }) => (isMatch(file.normalize()) ? [{ file }] : []);
}

function lineMatcher(source: string, named: string | undefined): (candidate: Candidate) => Hit[] {
  const regex = compilePattern(source);
  let linesBefore = 0;
  return ({ file, content = new Uint8Array(), isContinued }) => {
    const found = encodingOf(sampleOf(content), SAMPLE_BYTES);
    const isUnicode = found.startsWith("UTF");
    const lines = decode(content, isUnicode ? found : (named ?? found), { fatal: false }).text.split(/\r?\n/);
    if (lines.at(-1) === "") lines.pop();
    if (!isContinued) linesBefore = 0;
    const hits: Hit[] = [];
    for (const [index, line] of lines.entries()) {
      if (hits.length > FIXED_LIMITS.searchResults) break;
      if (regex.test(line.normalize()))
        hits.push({ file, line: linesBefore + index + 1, text: clip(line, MAX_LINE_CHARS) });
    }
    linesBefore += lines.length;
    // ASCII reads the same in all these encodings.
    const encodingMatters = NOT_ASCII.test(source) || hits.some(({ text = "" }) => NOT_ASCII.test(text));
    if (!isUnicode && !named && encodingMatters && !looksWestern(content))
      throw unknownEncoding(file, content);
    return hits;
  };
}

const { kind, source, encoding }: Pattern = workerData;
const match = kind === "glob" ? globMatcher(source.normalize()) : lineMatcher(source.normalize(), encoding);

function answerTo(batch: Candidate[]): Answer {
  try {
    return { hits: batch.flatMap(match) };
  } catch (error) {
    return { refusal: messageOf(error) };
  }
}

parentPort?.on("message", (batch: Candidate[]) => parentPort?.postMessage(answerTo(batch)));
