// The server is the one that .ci/postgres has started.
import { exec } from "node:child_process";
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import pg from "pg";

/** Gives its URL. */
export async function newDatabase(): Promise<string> {
  const url = new URL(process.env.CODEMODE_TEST_POSTGRES!);
  const client = new pg.Client(url.href);
  url.pathname = `test_${randomUUID().slice(0, 8)}`;
  await client.connect();
  await client.query(`create database ${url.pathname.slice(1)}`);
  await client.end();
  return url.href;
}

export function pgCtl(words: string) {
  return promisify(exec)(`${process.env.CODEMODE_TEST_PG_CTL} ${words}`);
}
