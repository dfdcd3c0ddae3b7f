// npm and pnpm run this in a clone, also in the one that they make for an install from git.
import { buildHere } from "./build.js";

const {
  npm_config_global: isGlobal,
  npm_config_install_links: copies,
  _PACOTE_NO_PREPARE_: isFromGit,
} = process.env;

if (isGlobal === "true" && isFromGit && copies !== "true") {
  console.error(
    "npm would link codemode to a temporary clone, and then delete that. Add --install-links to your command.",
  );
  process.exit(1);
}
buildHere();
