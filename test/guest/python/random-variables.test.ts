// Random scripts define values and give their names away. Then the sandbox is replaced, and the old one is the judge.
import fc from "fast-check";
import { expect, test } from "vitest";
import { codeOf, IMPORTS, KINDS, probeOf } from "./kinds.ts";
import { newSandbox, observe, restoredFrom, savedBy, valueOf } from "./replacing.ts";

const SEED = Number(process.env.CODEMODE_TEST_SEED ?? 1);
const NAMES = Array.from({ length: 16 }, (_, at) => `v${at}`);
const TEXTS = ["t0", "t1", "t2"];

/** Ways to keep the value of OTHER, and to reach it again from IT. */
const HOLDERS = [
  { code: "NAME = OTHER", path: "IT" },
  { code: "NAME = {'a': [OTHER]}", path: "IT['a'][0]" },
  { code: "def NAME(a=OTHER): return a", path: "IT()" },
  { code: "NAME = (lambda a: lambda: a)(OTHER)", path: "IT()" },
  { code: "class NAME: a = [OTHER]", path: "IT.a[0]" },
  { code: "@dataclass\nclass NAME: a: tuple = (OTHER,)", path: "IT().a[0]" },
];

/** What the test knows of a variable. `reads` is the variable that its code looks up when it is called. */
interface Known {
  probe: string;
  isLost?: boolean;
  reads?: string;
}

const name = fc.constantFrom(...NAMES);
const text = fc.constantFrom(...TEXTS);
const step = fc.oneof(
  { weight: 5, arbitrary: fc.record({ name, text, kind: fc.constantFrom(...Object.values(KINDS)) }) },
  { weight: 3, arbitrary: fc.record({ name, other: name, holder: fc.constantFrom(...HOLDERS) }) },
  { weight: 1, arbitrary: fc.record({ name, reads: name }) },
  { weight: 2, arbitrary: fc.record({ text, value: fc.stringMatching(/^x[a-z]{1,4}$/) }) },
);
type Step = typeof step extends fc.Arbitrary<infer Each> ? Each : never;

function scriptOf(next: Step, known: Map<string, Known>): string {
  if ("value" in next) return `${next.text} = "${next.value}"`;
  if ("kind" in next) {
    known.set(next.name, next.kind);
    return codeOf(next.kind, next.name, next.text);
  }
  const other = known.get("reads" in next ? next.reads : next.other);
  if (!other) return "";
  if ("reads" in next) {
    known.set(next.name, { probe: "type(IT()).__name__", reads: next.reads });
    return `def ${next.name}(): return ${next.reads}`;
  }
  known.set(next.name, { ...other, probe: probeOf(other, next.holder.path) });
  return next.holder.code.replace("NAME", next.name).replace("OTHER", next.other);
}

function lostIn(known: Map<string, Known>): string[] {
  const lost = new Set([...known.keys()].filter((each) => known.get(each)?.isLost));
  for (const gone of lost) for (const [each, { reads }] of known) if (reads === gone) lost.add(each);
  return [...lost].toSorted();
}

test(`each variable behaves as before, or is named as lost (seed ${SEED})`, async () => {
  const rounds = fc.sample(fc.array(step, { minLength: 40, maxLength: 60 }), { seed: SEED, numRuns: 5 });
  const known = new Map<string, Known>();
  let old = await newSandbox();
  await valueOf(old, `${IMPORTS}\n${TEXTS.join(" = ")} = "first"`);
  // Each round goes on in the last one's new sandbox, so what came back is saved again.
  for (const steps of rounds) {
    const scripts = steps.map((next) => scriptOf(next, known));
    // A script's last value would become the variable `_`.
    for (const script of scripts) await valueOf(old, `${script}\npass`);
    const restored = await restoredFrom(await savedBy(old));

    const lost = lostIn(known);
    expect(Object.keys(restored.lost).toSorted(), scripts.join("\n")).toEqual(lost);
    for (const each of lost) known.delete(each);
    const names = [...known.keys()];
    const probes = [
      ...[...known].map(([each, value]) => probeOf(value, each)),
      ...names.map((each) => `[${each} is other for other in [${names.join(", ")}]]`),
      `EFFECTS, ${TEXTS.join(", ")}`,
    ];
    expect(await observe(restored, probes), scripts.join("\n")).toEqual(await observe(old, probes));
    await old.sandbox.close();
    old = restored;
  }
});
