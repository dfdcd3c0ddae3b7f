// The tasks' data, and each task as the fewest direct calls that do it. Their scripts are the .py files.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Call, Conversation } from "./conversation.ts";

const TEAMS = ["design", "finance", "platform", "sales", "support"];
const ITEMS = ["train ticket", "hotel", "laptop stand", "team lunch", "software licence", "course", "taxi"];
const CITIES = ["New York", "Chicago", "Los Angeles"];

/** 12 files of 40 expenses, a graph of 60 people, and a note of one line. */
export function writeData(files: string, graphFile: string): void {
  mkdirSync(join(files, "expenses"), { recursive: true });
  for (const month of range(12).map((number) => String(number).padStart(2, "0"))) {
    const rows = range(40).map((row) => {
      const seed = Number(month) * 41 + row;
      return [`${month}-${row}`, pick(TEAMS, seed), pick(ITEMS, seed), 5 + ((seed * 37) % 400)].join();
    });
    writeFileSync(join(files, "expenses", `${month}.csv`), ["id,team,item,amount", ...rows].join("\n"));
  }
  writeFileSync(join(files, "trip.txt"), "person-1 flies to Chicago on Monday.");
  const people = range(60).map((number) => ({
    type: "entity",
    name: `person-${number}`,
    entityType: "person",
    observations: [`lives in ${pick(CITIES, number)}`, `works in ${pick(TEAMS, number)}`],
  }));
  writeFileSync(graphFile, people.map((person) => JSON.stringify(person)).join("\n"));
}

export const DIRECT_TASKS: Record<string, (conversation: Conversation) => Promise<unknown>> = {
  async expenses(conversation) {
    const [listing = ""] = await conversation.turn(["list_directory", { path: "expenses" }]);
    const paths = listing.match(/\d+\.csv/g)?.map((name) => `expenses/${name}`);
    const [text = ""] = await conversation.turn(["read_multiple_files", { paths }]);
    const totals = new Map<string, number>();
    for (const [, team = "", amount] of text.matchAll(/^[\d-]+,(\w+),.*,(\d+)$/gm)) {
      totals.set(team, (totals.get(team) ?? 0) + Number(amount));
    }
    const entities = [...totals.keys()]
      .toSorted()
      .map((name) => ({ name, entityType: "team", observations: [`spent ${totals.get(name)}`] }));
    return conversation.turn(["create_entities", { entities }]);
  },

  async roster(conversation) {
    const [graph = ""] = await conversation.turn(["read_graph", {}]);
    const people: { name: string; observations: string[] }[] = JSON.parse(graph).entities;
    const weather = await conversation.turn(...CITIES.map(weatherCall));
    const rows = people.map(({ name, observations }) => {
      const city = observations[0]?.replace("lives in ", "") ?? "";
      return [name, city, JSON.parse(weather[CITIES.indexOf(city)] ?? "").temperature].join();
    });
    return conversation.turn(["write_file", { path: "out.txt", content: rows.join("\n") }]);
  },

  async trip(conversation) {
    await conversation.turn(["read_text_file", { path: "trip.txt" }]);
    const [weather = ""] = await conversation.turn(weatherCall("Chicago"));
    const contents = [`will meet ${JSON.parse(weather).conditions}`];
    return conversation.turn(["add_observations", { observations: [{ entityName: "person-1", contents }] }]);
  },
};

function weatherCall(location: string): Call {
  return ["get-structured-content", { location }];
}

function range(length: number): number[] {
  return Array.from({ length }, (_, at) => at + 1);
}

function pick(choices: string[], seed: number): string | undefined {
  return choices[seed % choices.length];
}
