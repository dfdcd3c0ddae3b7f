// What `init` tells the user about who will ask them what, and so about what a run with nobody to ask can still do.
import { listText } from "../../catalog/text.ts";
import { objectAt } from "../../config/document.ts";
import { type HostName, HOSTS } from "../../config/hosts/table.ts";
import { parseDocument } from "../../config/parse.ts";
import type { Asking } from "../../config/setup/asking.ts";
import { cannotAsk, usersOpenApprovals } from "../../config/setup/browser.ts";
import { type Choices, isAsInitWrote, withChoices } from "../../config/setup/choices.ts";
import type { Move } from "../../config/setup/plan.ts";
import { type JsonObject, listOf } from "../../platform/json.ts";

const NAMES_CHARS = 400;

/** Those that a flag can tell to ask nothing. Codex then answers the gateway's questions itself. */
const HOSTS_WITH_FLAGS: HostName[] = ["claude-code", "cursor", "gemini", "opencode"];

/** Where a host has switches for tools, and keeps them in no file that codemode reads. */
const UNSEEN_SWITCHES: Partial<Record<HostName, string>> = {
  "claude-desktop": "Claude Desktop's settings",
  cursor: "Cursor's settings",
  vscode: "VS Code's tool picker or list of servers",
};

export async function askingText(host: HostName, moves: Move[], choices: Choices): Promise<string> {
  const { title } = HOSTS[host];
  const { gateway, approval, approved, prompted, restrictions, otherProjects, losses } = moves[0]!.asking;
  const settings = await Promise.all(
    moves.filter(({ entry }) => entry).map((move) => settingsOf(move, choices)),
  );
  const policies = settings.map((each) => objectAt(each, ["policy"]));
  const asking = policies.filter(({ ask }) =>
    listOf(ask).some((rule) => rule === "@destructive" || rule === "@write"),
  );
  const exempts = approved.length > 0 && asking.every(({ hostApprovals }) => hostApprovals);
  const isEmpty = moves.every(({ moving, target }) => moving.length === 0 && !target.exists);
  const lines: string[] = [];

  if (gateway === "deny")
    lines.push(`${title}'s settings refuse execute_code. To use codemode, allow it there.`);
  else if (isEmpty)
    lines.push(`No server moves. ${title} gains a Python sandbox, with the servers of your own config.`);
  else if (gateway === "prompt")
    lines.push(`${title}'s prompts for each tool become one prompt, for execute_code.`);
  else if (approval)
    lines.push(`${title} ran some tools without asking, so init has it run execute_code without asking too.`);
  else lines.push(`${title} runs execute_code without asking.`);
  if (gateway === "prompt" && approved.length > 0)
    lines.push(
      `It had approved tools of ${approved.join(", ")}. Where nobody can answer, they run only once you approve execute_code there too.`,
    );
  if (gateway === "allow" && prompted.length > 0 && policies.some(({ askForHost }) => askForHost))
    lines.push(
      `In its place, codemode asks about the tools of ${prompted.join(", ")} that it had not approved.`,
    );
  for (const project of otherProjects)
    lines.push(`${project} has approvals of its own. For runs there with nobody to ask, run init there too.`);

  if (asking.length === 0) {
    lines.push("codemode sets up no plans for calls that may destroy something. --ask-destructive does.");
  } else if (exempts && prompted.length === 0) {
    lines.push(
      `What ${title} ran without asking still runs without asking, even if it may destroy something.`,
    );
    lines.push("--ask-destructive makes such calls wait for your approval.");
  } else {
    const exception = exempts ? `, unless ${title} ran them without asking` : "";
    lines.push(`Calls that may destroy something wait for your approval${exception}.`);
    const way = asking.every((policy) => isAsInitWrote(policy)) ? " --no-ask leaves it out." : "";
    lines.push(`That is "ask": ["@destructive"] in the file of moved servers.${way}`);
  }
  if (cannotAsk(host))
    lines.push(`${title} cannot show codemode's questions. ${await howToAnswer(settings)}`);
  if (isEmpty) return lines.join("\n");

  const asksAnything = policies.some(({ ask, askForHost }) => ask ?? askForHost);
  if (HOSTS_WITH_FLAGS.includes(host) && prompted.length > 0 && asksAnything)
    lines.push(
      `codemode cannot see a flag that switches ${title}'s questions off, and asks all the same. For such runs, approve the server in ${title}'s own way.`,
    );
  if (UNSEEN_SWITCHES[host])
    lines.push(
      `codemode cannot see what you switched off in ${UNSEEN_SWITCHES[host]}, so scripts can call it. Put such a tool in "excludeTools" of its server's entry.`,
    );
  if (host !== "claude-desktop")
    lines.push(
      `The gateway applies the rules that it finds in ${title}'s files: \`codemode policy --profile ${host}\` lists them.`,
      ...restrictionLines(restrictions, "deny", "It refuses"),
      ...restrictionLines(restrictions, "ask", "It asks about"),
    );
  if (host === "gemini" && approved.length > 0)
    lines.push(
      "  Like Gemini CLI, it asks before a build file such as package.json is changed.",
      "  It also asks about tools that `gemini -p` withholds for their names, such as a server's write_file.",
    );
  return [...lines, ...losses].join("\n");
}

/** Servers with the same rules share a line, since a rule for a tool's name may hold for them all. */
function restrictionLines(restrictions: Asking["restrictions"], action: string, lead: string): string[] {
  const rules = restrictions.filter((rule) => rule.action === action && !rule.only);
  const serversByTools = new Map<string, string[]>();
  for (const server of new Set(rules.map((rule) => rule.server))) {
    const tools = new Set(rules.filter((rule) => rule.server === server).map(toolsText));
    const text = listText([...tools], NAMES_CHARS);
    serversByTools.set(text, [...(serversByTools.get(text) ?? []), server]);
  }
  return [...serversByTools].map(
    ([tools, servers]) => `  ${lead} these tools of ${servers.join(", ")}: ${tools}`,
  );
}

function toolsText({ tool, exceptions }: Asking["restrictions"][number]): string {
  if (tool !== "*") return tool;
  return exceptions.length > 0 ? `all but ${exceptions.join(" and ")}` : "all";
}

async function howToAnswer(settings: JsonObject[]): Promise<string> {
  const values = [await usersOpenApprovals(), ...settings.map(({ openApprovals }) => openApprovals)];
  if (values.includes(false)) return "You answer them with `codemode approve`.";
  return 'They open in your browser ("openApprovals"). Without a display, you answer them with `codemode approve`.';
}

/** The settings that the file of moved servers will have. */
async function settingsOf(move: Move, choices: Choices): Promise<JsonObject> {
  const text = await withChoices(move, choices);
  return objectAt(await parseDocument(move.target.path, text), ["codemode"]);
}
