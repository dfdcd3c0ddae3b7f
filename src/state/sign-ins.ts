// How the vault keeps a sign-in to the console. Its key is this prefix and a digest of the page's secret.
export const SIGN_IN_PREFIX = "sign-in ";

export interface StoredSignIn {
  /** Left out for the single user. */
  name?: string;
  /** A digest of what let them in. */
  proof?: string;
  /** When it began, in milliseconds since 1970. Version 0.1.0 left it out. */
  at?: number;
}
