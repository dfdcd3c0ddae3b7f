#!/bin/sh
# Starts codemode for a host that has no shell's PATH. `codemode init` copies this file to the state
# folder and sets three variables in the host's entry:
#   CODEMODE_NODE  the Node that ran init, which an upgrade may since have removed
#   CODEMODE_MAIN  codemode's main.js
#   CODEMODE_PATH  the PATH of the shell that ran init, in which upstreams are found

PATH="${PATH:-/usr/bin:/bin}${CODEMODE_PATH:+:$CODEMODE_PATH}"

is_recent_node() {
  case "$("$1" --version 2>/dev/null </dev/null)" in
    v[2-9][0-9].*) return 0 ;;
    *) return 1 ;;
  esac
}

find_node() {
  data="${XDG_DATA_HOME:-$HOME/.local/share}"
  for candidate in \
    "$(command -v node)" \
    "${CODEMODE_NODE%/*/bin/node}"/*/bin/node \
    "${NVM_DIR:-$HOME/.nvm}"/versions/node/*/bin/node \
    "$data"/fnm/aliases/default/bin/node \
    "$HOME/Library/Application Support"/fnm/aliases/default/bin/node \
    "$data"/mise/installs/node/*/bin/node \
    "$HOME"/.asdf/installs/nodejs/*/bin/node \
    "$HOME"/.volta/bin/node \
    /opt/homebrew/bin/node /usr/local/bin/node /usr/bin/node; do
    if is_recent_node "$candidate"; then
      printf '%s' "$candidate"
      return
    fi
  done
}

node="$CODEMODE_NODE"
[ -x "$node" ] || node="$(find_node)"
if [ -z "$node" ]; then
  echo "codemode: found no Node 20 or later. Install one, and run \`codemode init\` again." >&2
  exit 127
fi
export PATH="$PATH:${node%/*}"

# A global install goes with the Node that it was made for, and comes back beside the next one.
main="$CODEMODE_MAIN"
[ -f "$main" ] || main="${node%/*}/../lib/node_modules/codemode/dist/cli/main.js"
if [ ! -f "$main" ]; then
  echo "codemode: $CODEMODE_MAIN is gone. Install codemode, and run \`codemode init\` again." >&2
  exit 127
fi

unset CODEMODE_NODE CODEMODE_MAIN CODEMODE_PATH
exec "$node" "$main" "$@"
