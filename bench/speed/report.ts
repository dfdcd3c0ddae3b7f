import { stripVTControlCharacters } from "node:util";
import { figure, printTable } from "../measure.ts";
import { PROFILES, type Result, type Work, WORK_NAMES, WORKS } from "./works.ts";

/** A contender's time as a multiple of the floor's, unless either failed. */
export function multipleOf({ timings }: Result, floor: Result, work: Work): number | undefined {
  const [ms, floorMs] = [timings[work], floor.timings[work]];
  return typeof ms === "number" && typeof floorMs === "number" ? ms / floorMs : undefined;
}

export function printRace(floor: Result, ours: Result, peers: Result[]): void {
  const cell = (result: Result, work: Work): string => {
    const ms = result.timings[work];
    if (typeof ms !== "number") return "fails";
    return `${figure(ms)} ms${result === floor ? "" : ` (${figure(multipleOf(result, floor, work) ?? NaN)}×)`}`;
  };
  const all = [floor, ours, ...peers];
  printTable([
    ["Work", "Target", ...all.map(({ name }) => name)],
    ...WORK_NAMES.map((work) => [
      WORKS[work].title,
      `${WORKS[work].target}×`,
      ...all.map((each) => cell(each, work)),
    ]),
  ]);

  const remarks = new Set<string>();
  for (const work of WORK_NAMES) {
    const { title, target } = WORKS[work];
    const multiple = multipleOf(ours, floor, work) ?? Infinity;
    if (multiple > target) remarks.add(`Target missed: ${title}. ${PROFILES[work]}`);
    for (const peer of peers) {
      if ((multipleOf(peer, floor, work) ?? Infinity) < multiple)
        remarks.add(`${peer.name} wins: ${title}. ${PROFILES[work]}`);
    }
    for (const { name, timings } of all) {
      const timing = timings[work];
      const what = typeof timings.first === "number" ? `fails "${title}"` : "does not run";
      if (typeof timing !== "number") remarks.add(`${name} ${what}: ${oneLine(timing.failure)}`);
    }
  }
  if (remarks.size > 0) console.log(`${[...remarks].join("\n")}\n`);
}

function oneLine(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .slice(0, 400);
}
