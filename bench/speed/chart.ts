// One group of bars for each work, on a logarithmic scale of the direct client's time.
import { figure } from "../measure.ts";
import { multipleOf } from "./report.ts";
import { type Result, WORK_NAMES, WORKS } from "./works.ts";

const [WIDTH, LEFT, RIGHT, TOP, ROW, HEADING] = [760, 150, 70, 58, 18, 30];
const [OUR_COLOUR, PEER_COLOUR] = ["#1a7f5a", "#a9b1ba"];

export function drawChart(floor: Result, ours: Result, peers: Result[]): string {
  const shown = [ours, ...peers.filter(({ timings }) => typeof timings.first === "number")];
  const multiples = WORK_NAMES.flatMap((work) => shown.map((each) => multipleOf(each, floor, work) ?? 1));
  const decades = Math.max(1, Math.ceil(Math.log10(Math.max(...multiples))));
  const xOf = (multiple: number): number =>
    Math.round(LEFT + (Math.log10(Math.max(multiple, 1)) / decades) * (WIDTH - LEFT - RIGHT));
  const groupHeight = HEADING + shown.length * ROW;
  const height = TOP + WORK_NAMES.length * groupHeight + 12;

  const grid = Array.from({ length: decades + 1 }, (_, power) => 10 ** power).flatMap((multiple) => [
    `<path d="M${xOf(multiple)} ${TOP}V${height - 8}" stroke="#e6e9ec"/>`,
    text(
      xOf(multiple),
      TOP - 6,
      `${multiple.toLocaleString("en-US")}×`,
      'text-anchor="middle" fill="#59636e"',
    ),
  ]);
  const groups = WORK_NAMES.flatMap((work, group) => {
    const top = TOP + group * groupHeight + HEADING;
    const bars = shown.flatMap((result, row) => {
      const [y, multiple] = [top + row * ROW, multipleOf(result, floor, work)];
      const end = Math.max(xOf(multiple ?? 1), LEFT + 2);
      const colour = result === ours ? OUR_COLOUR : PEER_COLOUR;
      return [
        text(LEFT - 8, y + 11, result.name, 'text-anchor="end"'),
        `<rect x="${LEFT}" y="${y}" width="${multiple ? end - LEFT : 0}" height="14" fill="${colour}"/>`,
        text(end + 5, y + 11, multiple ? `${figure(multiple)}×` : "fails"),
      ];
    });
    return [text(12, top - 7, WORKS[work].title, 'font-weight="600"'), ...bars];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" font-family="sans-serif" font-size="12" fill="#1f2328">`,
    `<rect width="100%" height="100%" fill="#fff"/>`,
    text(
      12,
      24,
      "Time as a multiple of a direct client's (shorter is better, logarithmic)",
      'font-size="14" font-weight="600"',
    ),
    ...grid,
    ...groups,
    "</svg>\n",
  ].join("\n");
}

function text(x: number, y: number, content: string, attributes = ""): string {
  return `<text x="${x}" y="${y}" ${attributes}>${content.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</text>`;
}
