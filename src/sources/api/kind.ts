import { settingsOf, targetOf } from "../../core/target.ts";
import { forEachCaller } from "../accounts/declaration.ts";
import type { SourceKind } from "../kind.ts";
import { lazySource } from "../lazy-source.ts";

export const apiKind: SourceKind = ({ apis = [] }) =>
  apis.map((entry) => {
    const {
      name,
      file,
      kind,
      description,
      stamp,
      baseUrl,
      transport,
      security,
      callTimeoutMs,
      credentials,
      ...overrides
    } = entry;
    const api = { name, file, kind, description, stamp, baseUrl, transport, security, callTimeoutMs };
    return {
      name,
      builtFrom: api,
      // Without a `baseUrl`, an edit to the description can change where calls go.
      target: targetOf({ ...settingsOf(transport), description: baseUrl ? undefined : stamp }, [
        transport,
        security,
        description,
        baseUrl ?? stamp,
      ]),
      identity: [name, transport.url],
      overrides,
      open: (_name, context) =>
        lazySource(name, async () => new (await import("./source.ts")).ApiSource(api, context)),
      ...(credentials && forEachCaller(api)),
    };
  });
