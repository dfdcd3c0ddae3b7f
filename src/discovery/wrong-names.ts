// What to say when a name leads nowhere: the nearest things that exist, written so that they work.
import { snakeCase } from "../catalog/names.ts";
import { signatureOf } from "../catalog/signature.ts";
import { CodemodeError } from "../core/errors.ts";
import type { Tool, ToolSource } from "../core/source.ts";
import { clip, count } from "../core/text.ts";
import { nearest, wordsOf } from "../validation/near.ts";
import { type Directory, type ToolFilter, toolsOf } from "./directory.ts";

const NAME_CHARS = 100;
const LIST_CHARS = 600;
const SIGNATURE_CHARS = 300;

export interface Miss {
  message: string;
  /** The tools that may have been meant, best first. */
  near: Tool[];
}

export function nameError({ message }: Miss): CodemodeError {
  return new CodemodeError("name", message);
}

/** As many of `names` as fit. */
export function listText(names: string[], maxChars = LIST_CHARS, separator = ", "): string {
  if (names.join(separator).length <= maxChars) return names.join(separator);
  let room = maxChars - `… ${names.length} more`.length;
  const shown = names.filter((name) => (room -= name.length + separator.length) >= 0);
  return [...shown, `… ${names.length - shown.length} more`].join(separator);
}

export class WrongNames {
  readonly #directory: Directory;
  readonly #isVisible: ToolFilter;

  constructor(directory: Directory, isVisible: ToolFilter) {
    this.#directory = directory;
    this.#isVisible = isVisible;
  }

  /** `source` has no tool that `written` names, or several: the `rivals`. */
  tool(source: ToolSource, written: string, rivals: Tool[] = []): Miss {
    const server = this.#directory.serverText(source.name);
    if (rivals.length > 1) {
      const lines = this.#signatures(rivals.filter(this.#isVisible));
      return { message: `${server}.${written} is ambiguous. Use the exact name:${lines}`, near: [] };
    }
    const own = toolsOf(source, this.#isVisible);
    const namesakes = this.spelledBy(written).toSorted(
      (a, b) => Number(own.includes(b)) - Number(own.includes(a)),
    );
    let near = [...new Set([...namesakes.slice(0, 3), ...nearestTools(written, own)])];
    if (near.length === 0) near = nearestTools(written, this.#directory.tools(this.#isVisible));

    const problem = `${server} has no tool ${quoted(written)}.`;
    if (near.length > 0) return this.#suggest(problem, near);
    const tools =
      own.length > 0
        ? `It has ${count(own.length, "tool")}: ${listText(own.map((tool) => this.#directory.calleeOf(tool)))}.`
        : "It has no tools.";
    return { message: `${problem} ${tools}\nTo find one: ${searchLine(written)}`, near };
  }

  /** No one server answers to `written`, whose `attribute` was wanted. */
  server(
    written: string,
    attribute?: string | null,
    problem = `There is no server ${quoted(written)}.`,
  ): Miss {
    const { servers } = this.#directory;
    const rivals = this.#directory.matches(written);
    const meant =
      rivals.length > 0
        ? rivals
        : nearest(written.replace(/^mcp_+|_+mcp$/g, ""), servers, ({ name }) => name);
    const pool = meant.length > 0 ? meant : servers;
    const near = attribute
      ? nearestTools(
          attribute,
          pool.flatMap((source) => toolsOf(source, this.#isVisible)),
        )
      : [];
    if (near.length > 0) return this.#suggest(problem, near);
    if (meant.length === 0) return { message: `${problem} ${this.servers()}`, near };
    return {
      message: `${problem} Did you mean ${meant.map(({ name }) => this.#directory.serverText(name)).join(" or ")}?`,
      near,
    };
  }

  /** `written` stands alone, with no dot. */
  bare(written: string, problem: string): Miss {
    let near = this.spelledBy(written);
    if (near.length === 0) {
      const style = styleOf(written);
      const all = this.#directory.tools(this.#isVisible);
      const hasServer = this.#directory.servers.some(({ name }) => style.startsWith(`${snakeCase(name)}_`));
      near = hasServer ? nearest(style, all, joinedName) : nearestTools(style, all);
    }
    return near.length > 0 ? this.#suggest(problem, near) : this.server(written, null, problem);
  }

  /** The tools that `written` names without their server, or run together with it as in `mcp__crm__find`. */
  spelledBy(written: string): Tool[] {
    const style = styleOf(written);
    return this.#directory
      .tools(this.#isVisible)
      .filter((tool) => style === joinedName(tool) || style === styleOf(tool.name));
  }

  /** What there is. */
  servers(): string {
    const names = this.#directory.bindings.map(
      ({ global, server }) => global ?? this.#directory.serverText(server),
    );
    return names.length > 0 ? `Available: ${listText(names)}.` : "No servers are configured.";
  }

  #suggest(problem: string, near: Tool[]): Miss {
    return { message: `${problem} Did you mean:${this.#signatures(near)}`, near };
  }

  #signatures(tools: Tool[]): string {
    return tools
      .slice(0, 5)
      .map((tool) => `\n  ${signatureOf(this.#directory.calleeOf(tool), tool, SIGNATURE_CHARS)}`)
      .join("");
  }
}

function nearestTools(written: string, tools: Tool[]): Tool[] {
  return nearest(written, tools, ({ name }) => name);
}

function styleOf(name: string): string {
  return snakeCase(name).replace(/^mcp_/, "");
}

function joinedName({ server, name }: Tool): string {
  return styleOf(`${server}_${name}`);
}

function searchLine(written: string): string {
  return `await codemode.search(${JSON.stringify(wordsOf(written).join(" "))})`;
}

export function quoted(written: string): string {
  return JSON.stringify(clip(written, NAME_CHARS));
}
