import type { ErrorObject } from "ajv";

/**
 * Where no branch of an `anyOf` or `oneOf` fits, Ajv lists the errors of every branch. This keeps
 * those of the branch that was most likely meant, or else one error with the others as its `params.causes`.
 */
export function collapseAlternatives(errors: ErrorObject[]): ErrorObject[] {
  const kept: Finding[] = [];
  for (const error of errors) {
    if (error.keyword !== "anyOf" && error.keyword !== "oneOf") {
      kept.push({ error, origin: error });
      continue;
    }
    const branches = groupByBranch(
      kept.splice(kept.findLastIndex((finding) => !isWithin(finding, error)) + 1),
      error,
    );
    const chosen = error.params.passingSchemas ? [error] : choose(branches, error);
    kept.push(...chosen.map((one) => ({ error: one, origin: error })));
  }
  return kept.map(({ error }) => error);
}

/** `origin` is where the error stands in the schema: itself, or the alternative that chose it. */
interface Finding {
  error: ErrorObject;
  origin: ErrorObject;
}

function isWithin({ origin }: Finding, alternative: ErrorObject): boolean {
  const isBelow = `${origin.instancePath}/`.startsWith(`${alternative.instancePath}/`);
  return (
    isBelow &&
    (origin.parentSchema !== alternative.parentSchema || origin.instancePath !== alternative.instancePath)
  );
}

function groupByBranch(findings: Finding[], { schema, schemaPath }: ErrorObject): ErrorObject[][] {
  const starts = [schema]
    .flat()
    .map((branch, index) => `${Object(branch).$ref ?? `${schemaPath}/${index}`}/`);
  const groups = new Map<number, ErrorObject[]>();
  // Errors come in the order of the branches, and one from a further `$ref` does not show its branch.
  let branch = -1;
  for (const { error, origin } of findings) {
    const index = starts.findIndex((start) => origin.schemaPath.startsWith(start));
    if (index >= 0) branch = index;
    else if (isMismatch(groups.get(branch)?.at(-1), error.instancePath)) branch += starts.length;
    if (!groups.get(branch)?.push(error)) groups.set(branch, [error]);
  }
  return [...groups.values()];
}

function choose(branches: ErrorObject[][], alternative: ErrorObject): ErrorObject[] {
  const here = alternative.instancePath;
  const together = (causes: ErrorObject[], instancePath = here): ErrorObject[] => [
    { ...alternative, instancePath, params: { causes: causes.flatMap((one) => one.params.causes ?? [one]) } },
  ];
  const plausible = branches.filter((errors) => !errors.some((error) => isMismatch(error, here)));
  if (plausible.length === 0)
    return together(branches.flatMap((errors) => errors.findLast((error) => isMismatch(error, here)) ?? []));

  // A key with a fixed value tells which kind of object was meant.
  const tagOf = (errors: ErrorObject[]): ErrorObject | undefined =>
    errors.find(({ keyword, instancePath, params }) => {
      const isFixed = keyword === "const" || params.allowedValues?.length === 1;
      return isFixed && instancePath.lastIndexOf("/") === here.length;
    });
  const tags = plausible.flatMap((errors) => tagOf(errors) ?? []);
  if (tags.length === plausible.length && new Set(tags.map((tag) => tag.instancePath)).size === 1) {
    return together(tags, tags[0]?.instancePath);
  }
  const cost = (errors: ErrorObject[]): number =>
    (tagOf(errors) ? 1000 : 0) + errors.filter((error) => error.instancePath === here).length;
  const least = Math.min(...plausible.map(cost));
  const best = plausible.filter((errors) => cost(errors) === least);
  const lacksKeysOnly =
    best.length > 1 &&
    best.flat().every(({ keyword, instancePath }) => keyword === "required" && instancePath === here);
  if (!lacksKeysOnly) return best[0] ?? [];
  const choices = best.map((errors) => errors.map(({ params }) => params.missingProperty).join(" and "));
  return [{ ...alternative, params: {}, message: `must have ${[...new Set(choices)].join(", or ")}` }];
}

/** Whether the value at `path` is the wrong kind of thing altogether. */
function isMismatch(error: ErrorObject | undefined, path: string): boolean {
  return (
    error?.instancePath === path && (/^(type|const|enum)$/.test(error.keyword) || "causes" in error.params)
  );
}
