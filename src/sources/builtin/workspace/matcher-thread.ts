// Matches a script's glob or regular expression on a thread of its own, which can be ended if it never returns.
import { parentPort, workerData } from "node:worker_threads";
import picomatch from "picomatch";
import { FIXED_LIMITS } from "../../../core/limits.ts";
import { clip } from "../../../platform/text.ts";
import { decode, encodingOf } from "../../../platform/decode.ts";

const MAX_LINE_CHARS = 300;
/** A search reads thousands of files, so each one's encoding is taken from a short sample. */
const SAMPLE_BYTES = 256;

export interface Pattern {
  kind: "glob" | "regex";
  source: string;
}

export interface Candidate {
  file: string;
  content?: Uint8Array;
}

export type Hit = { file: string; line?: number; text?: string };

function globMatcher(glob: string): (candidate: Candidate) => Hit[] {
  const isMatch = picomatch(glob, { dot: true, basename: !glob.includes("/"), windows: false });
  return ({ file }) => (isMatch(file) ? [{ file }] : []);
}

function lineMatcher(source: string): (candidate: Candidate) => Hit[] {
  const regex = compile(source);
  return ({ file, content }) => {
    const text = content && textOf(content);
    if (!text || text.includes("\0")) return [];
    const lines = text.split(/\r?\n/);
    if (lines.at(-1) === "") lines.pop();
    const hits: Hit[] = [];
    for (const [index, line] of lines.entries()) {
      if (hits.length > FIXED_LIMITS.searchResults) break;
      if (regex.test(line)) hits.push({ file, line: index + 1, text: clip(line, MAX_LINE_CHARS) });
    }
    return hits;
  };
}

function textOf(content: Uint8Array): string {
  // Plain ASCII says nothing of the encoding, so the sample starts after it.
  const start = content.findIndex((byte) => byte > 127);
  const encoding = encodingOf(content.subarray(Math.max(start, 0)), SAMPLE_BYTES);
  return decode(content, encoding, { fatal: false }).text;
}

/** Scripts are Python, so its spellings of flags, named groups and anchors are understood too. */
function compile(source: string): RegExp {
  const [flagGroup = "", flags = ""] = /^\(\?([ims]+)\)/.exec(source) ?? [];
  const spellings: Record<string, string> = { "(?P<": "(?<", "\\A": "^", "\\Z": "$" };
  const body = source
    .slice(flagGroup.length)
    .replaceAll(/\\.|\(\?P</gs, (token) => spellings[token] ?? token);
  try {
    return new RegExp(body, `${flags}u`);
  } catch {
    // Unicode mode refuses harmless escapes such as `\-`.
    return new RegExp(body, flags);
  }
}

const { kind, source }: Pattern = workerData;
const match = kind === "glob" ? globMatcher(source) : lineMatcher(source);
parentPort?.on("message", (batch: Candidate[]) => parentPort?.postMessage(batch.flatMap(match)));
