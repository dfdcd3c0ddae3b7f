import { mapText } from "../../platform/json.ts";
import type { RunStore } from "../../ledger/store.ts";
import { masker } from "../../platform/mask.ts";
import { spelledOut } from "../../platform/unseen.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import type { Viewer } from "./sign-ins.ts";

/** What one request of a signed-in person works with. */
export interface Desk {
  gateway: Gateway;
  stores: readonly RunStore[];
  viewer: Viewer;
}

/** The single user has no name, and all that is on their machine is theirs. */
export function owns({ viewer: { name } }: Desk, caller: string | undefined): boolean {
  return name === undefined || caller === name;
}

/** Hides the config's secrets, and spells out characters that could make text look like other text. */
export function forShowing<Value>({ gateway }: Desk, value: Value): Value {
  const mask = masker(gateway.config.secrets);
  return mapText(value, (text) => spelledOut(mask(text).replaceAll("\r\n", "\n")));
}
