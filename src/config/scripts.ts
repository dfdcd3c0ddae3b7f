import { join } from "node:path";
import type { ScriptPlace, ScriptPlaces } from "../core/config.ts";
import { userFolders } from "../platform/paths.ts";
import { projectFolders } from "./project.ts";
import type { RankedLayer } from "./settings/merge.ts";

/** The folders that the layers list, or else the project's and the user's. A listed file adds to those. */
export function scriptPlaces(layers: RankedLayer[], cwd: string, strictTrust: boolean): ScriptPlaces {
  // Trust in a project's config does not cover the scripts that it names.
  const placeOf = (path: string, isProject: boolean): ScriptPlace => ({
    path,
    needsTrust: isProject ? (strictTrust ? "always" : "if tracked") : "never",
  });
  const listed = layers.flatMap(({ layer, isProject }) =>
    (layer.scripts ?? []).map((path) => placeOf(path, isProject)),
  );
  const folder = listed.find(({ path }) => !path.endsWith(".py"));
  if (folder || layers.some(({ layer }) => layer.scripts?.length === 0))
    return { places: listed, saveTo: folder };
  const saveTo = placeOf(join(userFolders().config, "scripts"), false);
  const ofProject = projectFolders(cwd).map((root) => placeOf(join(root, ".codemode", "scripts"), true));
  return { places: [...listed, ...ofProject, saveTo], saveTo };
}
