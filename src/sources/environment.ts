import { httpSecrets, type Settings } from "../core/settings.ts";

/** A shorter secret would match unrelated variables. */
const MIN_PART_CHARS = 8;

/** The gateway's environment, without the variables that hold its own secrets. An entry can still name those. */
export function inheritedEnvironment({ http, llm, store }: Settings): NodeJS.ProcessEnv {
  const secrets = [
    ...httpSecrets(http),
    llm?.apiKey,
    ...(store?.includes("://") ? [store, passwordIn(store)] : []),
  ];
  const holdsOne = (value: string): boolean =>
    secrets.some(
      (secret) => secret && (secret.length < MIN_PART_CHARS ? value === secret : value.includes(secret)),
    );
  return Object.fromEntries(Object.entries(process.env).filter(([, value = ""]) => !holdsOne(value)));
}

function passwordIn(url: string): string | undefined {
  const password = URL.canParse(url) ? new URL(url).password : "";
  return password.length < MIN_PART_CHARS ? undefined : password;
}
