import type { OAuthSettings } from "../../core/config.ts";
import { configError } from "../../core/errors.ts";
import { isObject } from "../../platform/json.ts";
import { Fields } from "./fields.ts";

/** How an entry steers its login, in any host's spelling. */
export function oauthOf({ entry, scope }: Fields): OAuthSettings | undefined {
  // Codex keeps these two beside the URL.
  const { scopes = null, oauth_resource: resource = null } = entry;
  const own = entry.oauth ?? entry.auth;
  if (!isObject(own) && !scopes && !resource) return undefined;
  const written = { ...(scopes && { scopes }), resource, ...(isObject(own) && own) };
  const fields = new Fields(written, scope);
  const url = (...keys: string[]): string | undefined => {
    const text = fields.text(...keys);
    if (text === undefined || URL.canParse(text)) return text;
    throw configError(`"oauth.${keys[0]}" must be a whole URL.`);
  };
  const oauth: OAuthSettings = {
    clientId: fields.text("clientId", "client_id", "CLIENT_ID"),
    clientSecret: fields.text("clientSecret", "client_secret", "CLIENT_SECRET"),
    scopes: Array.isArray(written.scopes)
      ? fields.list("scopes")
      : fields.text("scopes", "scope")?.split(/\s+/),
    callbackPort: fields.number("callbackPort"),
    redirectUri: url("redirectUri"),
    authorizationUrl: url("authorizationUrl"),
    tokenUrl: url("tokenUrl"),
    issuer: url("issuer"),
    resource: fields.text("resource") === "false" ? false : url("resource"),
    grant: grantOf(fields),
    privateKey: fields.text("privateKey"),
    signingAlgorithm: fields.text("signingAlgorithm"),
  };
  for (const secret of [oauth.clientSecret, oauth.privateKey]) scope.findings.secret("secret", secret ?? "");
  if (oauth.grant && !(oauth.clientId && (oauth.clientSecret ?? oauth.privateKey))) {
    throw configError('its "oauth.grant" needs a "clientId", and a "clientSecret" or a "privateKey".');
  }
  return oauth;
}

function grantOf(fields: Fields): OAuthSettings["grant"] {
  const grant = fields.text("grant");
  if (grant === "client_credentials") return grant;
  if (grant === undefined || grant === "authorization_code") return undefined;
  throw configError('"oauth.grant" must be "client_credentials", or be left out.');
}
