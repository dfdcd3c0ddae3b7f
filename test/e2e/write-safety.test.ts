import { WAYS_ON } from "./model/cases.ts";
import { GUARDS_MET, testWriteSafety } from "./model/property.ts";
import { STEP_KINDS } from "./model/scripts.ts";

const POLICIES = ["no policy", "single approvals", "plans by request"];
const EVENTS = ["kill", "close stdin", "cancel", "move a server", "approve twice", "dry run"];

// The seed is one whose first three cases meet all of these. `npm run test:crashes` has more cases.
testWriteSafety({
  seed: 349,
  count: 3,
  kinds: [...STEP_KINDS, ...POLICIES, ...EVENTS, ...WAYS_ON, ...GUARDS_MET],
});
