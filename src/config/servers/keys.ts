const OF_ANY_SERVER = `type transport transportType disabled enabled sandboxEnabled credentials
  timeout callTimeout tool_timeout_sec startTimeout startup_timeout_sec startup_timeout_ms
  includeTools enabled_tools excludeTools disabledTools disabled_tools
  parallel readOnly repeatable volatile errorPatterns profile`;
const OF_A_PROGRAM = "command args cwd env environment envFile env_vars";
const OF_AN_ADDRESS = `url httpUrl serverUrl headers http_headers env_http_headers bearer_token_env_var
  headersHelper oauth auth scopes oauth_resource`;

/** Every key of a server's entry that codemode acts on, in any host's spelling. */
export const ENTRY_KEYS: ReadonlySet<string> = new Set(
  [OF_ANY_SERVER, OF_A_PROGRAM, OF_AN_ADDRESS].flatMap((keys) => keys.split(/\s+/)),
);
