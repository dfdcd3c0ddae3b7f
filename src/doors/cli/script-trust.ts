import { loadConfig, type LoadOptions } from "../../config/load.ts";
import { messageOf } from "../../platform/errors.ts";
import { count } from "../../platform/text.ts";
import { type ScriptFile, scriptFiles } from "../../sources/scripts/files.ts";
import { readScriptFile } from "../../sources/scripts/library.ts";
import { saveTrust, trustedFingerprint } from "../../state/trust.ts";
import { confirm, print, tell } from "./terminal.ts";

export async function projectScripts(options: LoadOptions): Promise<ScriptFile[]> {
  const { scripts } = await loadConfig(options).catch(() => ({ scripts: undefined }));
  return scriptFiles(scripts?.places.filter(({ needsTrust }) => needsTrust !== "never") ?? []);
}

/** Shows the project's saved scripts that are new or have changed, and trusts the text that was shown. */
export async function reviewScripts(options: LoadOptions, yes: boolean | undefined): Promise<void> {
  const waiting = (await projectScripts(options)).flatMap((file) => {
    try {
      const { text, hash } = readScriptFile(file);
      return trustedFingerprint(file.path) === hash ? [] : { path: file.path, text, hash };
    } catch (error) {
      tell(`codemode: ${file.path} cannot be used: ${messageOf(error)}.`);
      return [];
    }
  });
  if (waiting.length === 0) return;
  for (const { path, text } of waiting) print([path, ...text.trimEnd().split(/\r?\n/)].join("\n  | "));
  const scripts = count(waiting.length, "saved script");
  const isAgreed = await confirm(`Trust ${scripts}? Each can call whatever your policy allows.`, yes);
  for (const { path, hash } of isAgreed ? waiting : []) saveTrust(path, hash);
  tell(isAgreed ? `Trusted ${scripts}. An edit will ask again.` : "No script was trusted.");
  if (!isAgreed) process.exitCode = 1;
}
