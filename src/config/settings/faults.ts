import { CodemodeError } from "../../core/errors.ts";
import { isTypoOf } from "../../validation/near.ts";
import { type Problem, problemText } from "../../validation/problems.ts";
import { withoutPastedSecret } from "../secrets.ts";

/** The error for settings that miss their schema. Its `details.outline` is what any caller of a team may see of it. */
export function settingsFault(problems: readonly Problem[]): CodemodeError {
  const faults = problems.map((problem) => {
    const path = problem.path.map((step) => (typeof step === "string" ? withoutPastedSecret(step) : step));
    return problemText({ ...problem, path });
  });
  const message = [...faults, "See docs/reference.md for every setting."].join("\n");
  return new CodemodeError("config", message, { outline: [...new Set(problems.map(outlineOf))].join("\n") });
}

/** Names only a setting, or a typo of one. Any other key may be a caller's name, or a secret. */
function outlineOf(problem: Problem): string {
  const { path, kind, known = [] } = problem;
  const setting = path.slice(0, path[0] === "http" ? 2 : 1);
  if (setting.length < path.length) return `${setting.join(".")} has a wrong entry`;
  const isStrange = kind === "unknown" && !known.some((key) => isTypoOf(String(path.at(-1)), key));
  return isStrange ? "a key is not known" : problemText(problem);
}
