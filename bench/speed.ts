// codemode beside a direct client of the same upstream, and with --peers beside other gateways.
import { writeFileSync } from "node:fs";
import { Command, Option } from "commander";
import { machine, scratchFolder } from "./measure.ts";
import { drawChart } from "./speed/chart.ts";
import { codemode, direct } from "./speed/contenders.ts";
import { printCosts } from "./speed/costs.ts";
import { PEERS } from "./speed/peers.ts";
import { race } from "./speed/race.ts";
import { printRace } from "./speed/report.ts";

const command = new Command("npm run bench --")
  .addOption(
    new Option("--peers [names...]", "install and measure other gateways too").choices(Object.keys(PEERS)),
  )
  .option("--rounds <count>", "new processes for each contender", Number, 5)
  .option("--chart <file>", "draw the result as SVG")
  .option("--no-costs", "leave out starts, memory and the interpreter")
  .parse();
const flags = command.opts<{ peers?: string[] | true; rounds: number; chart?: string; costs: boolean }>();
if (!Number.isInteger(flags.rounds) || flags.rounds < 1)
  command.error("--rounds must be a whole number, 1 or more.");

const chosen = Object.entries(PEERS).filter(([name]) => flags.peers === true || flags.peers?.includes(name));
const others = chosen.map(([, setUp]) => setUp(scratchFolder()));
const [floor, ours, ...peers] = await race([direct, codemode(scratchFolder()), ...others], flags.rounds);
if (!floor || !ours) throw new Error("The race gave no result.");

console.log(`\n${machine()}\n`);
printRace(floor, ours, peers);
if (flags.chart) writeFileSync(flags.chart, drawChart(floor, ours, peers));
if (Object.values(ours.timings).some((timing) => typeof timing !== "number")) process.exitCode = 1;
else if (flags.costs) await printCosts();
