// What to say when a name leads nowhere: the nearest things that exist, written so that they work.
import { snakeCase } from "../catalog/names.ts";
import { signatureOf } from "../catalog/signature.ts";
import { listText, quoted } from "../catalog/text.ts";
import { CodemodeError } from "../core/errors.ts";
import type { Tool, ToolSource } from "../core/source.ts";
import { count } from "../core/text.ts";
import { isTypoOf, nearest, wordsOf } from "../validation/near.ts";
import { type Directory, type ToolFilter, toolsOf } from "./directory.ts";

const LIST_CHARS = 600;
const SIGNATURE_CHARS = 300;
const SUGGESTIONS = 3;

/** The servers that are there only with a setting. */
const HOW_TO_GET = new Map([
  [
    "workspace",
    'Its tools come with the "mounts" or "outputDir" setting (--mount, --output-dir). open() and pathlib work in /workspace without them.',
  ],
  ["local", 'It holds the functions that the "tools" setting names, and there are none.'],
]);

export interface Miss {
  message: string;
  /** The tools that may have been meant, best first. */
  near: Tool[];
}

export function nameError({ message }: Miss): CodemodeError {
  return new CodemodeError("name", message);
}

export class WrongNames {
  readonly #directory: Directory;
  readonly #isVisible: ToolFilter;

  constructor(directory: Directory, isVisible: ToolFilter) {
    this.#directory = directory;
    this.#isVisible = isVisible;
  }

  /** `source` has no tool that `written` names, or several: the `rivals`. */
  async tool(source: ToolSource, written: string, rivals: Tool[] = []): Promise<Miss> {
    const server = this.#directory.serverText(source.name);
    if (rivals.length > 1) {
      const lines = this.#signatures(rivals.filter(this.#isVisible));
      return { message: `${server}.${written} is ambiguous. Use the exact name:${lines}`, near: [] };
    }
    const refusal = source.listing()?.refused?.get(written);
    if (refusal) return { message: refusal, near: [] };
    const problem = `${server} has no tool ${quoted(written)}.`;
    const near = await this.#near(written, source);
    if (near[0] && isTypoOf(written, near[0].name)) return this.#suggest(problem, near);

    const names = toolsOf(source, this.#isVisible).map((tool) => this.#directory.calleeOf(tool));
    const others =
      names.join(", ").length <= LIST_CHARS
        ? `Its tools: ${names.join(", ") || "none"}`
        : `It has ${count(names.length, "tool")}. To find one: ${searchLine(written)}`;
    return {
      message: `${near.length > 0 ? this.#suggest(problem, near).message : problem}\n${others}`,
      near,
    };
  }

  /** No one server answers to `written`, whose `attribute` was wanted. */
  server(written: string, attribute?: string, problem = `There is no server ${quoted(written)}.`): Miss {
    const { servers } = this.#directory;
    let meant = this.#directory.matches(written);
    if (meant.length === 0 && HOW_TO_GET.has(written)) problem += ` ${HOW_TO_GET.get(written)}`;
    if (meant.length === 0) meant = nearest(written.replace(/^mcp_+|_+mcp$/g, ""), servers, nameOf);
    const tools = (meant.length > 0 ? meant : servers).flatMap((source) => toolsOf(source, this.#isVisible));
    const near = attribute ? nearest(attribute, tools, nameOf) : [];
    if (near.length > 0) return this.#suggest(problem, near);

    const textOf = (name: string): string => this.#directory.serverText(name);
    const choices = meant.map(({ name }) => textOf(name)).join(" or ");
    if (choices) return { message: `${problem} Did you mean ${choices}?`, near };
    const globals = this.#directory.bindings.map(({ global, server }) => global ?? textOf(server));
    return { message: `${problem} Available: ${listText(["codemode", ...globals], LIST_CHARS)}.`, near };
  }

  /** `written` stands alone, with no dot. */
  async bare(written: string, problem: string): Promise<Miss> {
    const style = styleOf(written);
    const source = this.#directory.servers.find(({ name }) => style.startsWith(`${styleOf(name)}_`));
    let near = this.spelledBy(written).slice(0, SUGGESTIONS);
    if (near.length === 0 && source)
      near = await this.#near(style.slice(styleOf(source.name).length), source);
    if (near.length === 0) near = nearest(style, this.#directory.tools(this.#isVisible), nameOf);
    return near.length > 0 ? this.#suggest(problem, near) : this.server(written, undefined, problem);
  }

  /** The tools that `written` names without their server, or run together with it as in `mcp__crm__find`. */
  spelledBy(written: string): Tool[] {
    const style = styleOf(written);
    return this.#directory.servers.flatMap((source) => {
      const prefix = `${styleOf(source.name)}_`;
      const spellings = [style, style.startsWith(prefix) && style.slice(prefix.length)];
      return toolsOf(source, this.#isVisible).filter(({ name }) => spellings.includes(styleOf(name)));
    });
  }

  /** By spelling on this server, then by spelling anywhere, then by meaning on this server. */
  async #near(written: string, source: ToolSource): Promise<Tool[]> {
    const own = nearest(written, toolsOf(source, this.#isVisible), nameOf);
    const anywhere = nearest(written, this.#directory.tools(this.#isVisible), nameOf);
    const typos = [...new Set([...own, ...anywhere])].filter(({ name }) => isTypoOf(written, name));
    if (typos.length > 0) return [...new Set([...typos, ...own])].slice(0, SUGGESTIONS);

    const filter = (tool: Tool): boolean => tool.server === source.name && this.#isVisible(tool);
    const index = await this.#directory.searchIndex();
    const [best, ...related] = index.search(wordsOf(written).join(" "), { limit: SUGGESTIONS, filter });
    const near = new Set([own[0], best, ...own, ...anywhere.slice(0, 1), ...related]);
    return [...near].filter((tool) => tool !== undefined).slice(0, SUGGESTIONS);
  }

  #suggest(problem: string, near: Tool[]): Miss {
    return { message: `${problem} Did you mean:${this.#signatures(near)}`, near };
  }

  #signatures(tools: Tool[]): string {
    const lineOf = (tool: Tool): string => signatureOf(this.#directory.calleeOf(tool), tool, SIGNATURE_CHARS);
    return tools.map((tool) => `\n  ${lineOf(tool)}`).join("");
  }
}

function nameOf({ name }: { name: string }): string {
  return name;
}

function styleOf(name: string): string {
  return snakeCase(name).replace(/^mcp_/, "");
}

function searchLine(written: string): string {
  return `await codemode.search(${JSON.stringify(wordsOf(written).join(" "))})`;
}
