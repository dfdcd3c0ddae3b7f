import { mapText } from "../../platform/json.ts";
import type { RunStore } from "../../ledger/store.ts";
import { masker, printable } from "../../platform/text.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import type { Viewer } from "./sign-ins.ts";

/** What one request of a signed-in person works with. */
export interface Desk {
  gateway: Gateway;
  stores: readonly RunStore[];
  viewer: Viewer;
}

export interface Found<Item> {
  store: RunStore;
  item: Item;
}

/** What `look` finds in each store. */
export async function findIn<Item>(
  { stores }: Desk,
  look: (store: RunStore) => Promise<Item[]>,
): Promise<Found<Item>[]> {
  const found = await Promise.all(
    stores.map(async (store) => (await look(store)).map((item) => ({ store, item }))),
  );
  return found.flat();
}

/** Hides the config's secrets, and spells out characters that could make text look like other text. */
export function forShowing<Value>({ gateway }: Desk, value: Value): Value {
  const mask = masker(gateway.config.secrets);
  return mapText(value, (text) => printable(mask(text).replaceAll("\r\n", "\n")));
}
