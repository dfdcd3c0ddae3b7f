// Each sslmode against a real PostgreSQL with a self-signed certificate for "localhost". psql is the judge.
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, chownSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { PostgresPool } from "../../../src/ledger/sql/postgres-pool.ts";
import { openSql, runRecord } from "../../ledger/records.ts";

const server = new URL(process.env.CODEMODE_TEST_POSTGRES!);
const IS_ENCRYPTED = "select ssl from pg_stat_ssl where pid = pg_backend_pid()";

async function asAdmin(text: string) {
  const client = new pg.Client({ connectionString: server.href, ssl: false });
  await client.connect();
  return client.query(text).finally(() => client.end());
}

const folder: string = (await asAdmin("show data_directory")).rows[0].data_directory;
const rules = readFileSync(join(folder, "pg_hba.conf"), "utf8");

function makeCertificate(name: string) {
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=localhost";
  const files = ["-keyout", `${name}.key`, "-out", `${name}.crt`];
  execFileSync("openssl", [...request.split(" "), ...files], { cwd: folder, stdio: "ignore" });
  const { uid, gid } = statSync(folder);
  chownSync(join(folder, `${name}.key`), uid, gid);
  chmodSync(join(folder, `${name}.key`), 0o600);
}

async function restart(ssl: "on" | "off", firstRules = "") {
  await asAdmin(`alter system set ssl = ${ssl}`);
  writeFileSync(join(folder, "pg_hba.conf"), firstRules + rules);
  execFileSync("sh", ["-c", `${process.env.CODEMODE_TEST_PG_CTL} restart --mode=fast`], { stdio: "ignore" });
}

function urlOf(query: string, host = "127.0.0.1", user = "postgres") {
  const files = query.replace(/\w+\.crt/, (name) => join(folder, name));
  return `postgres://${user}@${host}:${server.port}/postgres?${files}`;
}

async function ours(url: string) {
  const pool = new PostgresPool(url, {});
  const client = await pool.connect().catch(() => undefined);
  const isEncrypted = client && (await client.query(IS_ENCRYPTED)).rows[0].ssl;
  client?.release();
  await pool.end();
  return client ? (isEncrypted ? "encrypted" : "plain") : "refused";
}

function psql(url: string) {
  const { stdout, error } = spawnSync("psql", ["-XAtc", IS_ENCRYPTED, url], { encoding: "utf8" });
  if (error) throw error;
  return { t: "encrypted", f: "plain" }[stdout.trim()] ?? "refused";
}

async function expectBoth(url: string, outcome: string) {
  expect({ ours: await ours(url), psql: psql(url) }).toEqual({ ours: outcome, psql: outcome });
}

describe("a server without TLS", () => {
  test.each([
    ["", "plain"],
    ["sslmode=prefer", "plain"],
    ["sslmode=require", "refused"],
    ["sslmode=requier", "refused"],
  ])("%j is %s", (query, outcome) => expectBoth(urlOf(query), outcome));

  test("a mode that does not exist is named", async () => {
    await expect(openSql(urlOf("sslmode=requier")).runs.save(runRecord(), [])).rejects.toThrow('"requier"');
  });
});

describe("a server with TLS", () => {
  beforeAll(async () => {
    for (const name of ["server", "other"]) makeCertificate(name);
    await asAdmin("create role tls_only login superuser; create role plain_only login superuser");
    await restart("on", "hostnossl all tls_only all reject\nhostssl all plain_only all reject\n");
  });
  afterAll(() => restart("off"));

  test.each([
    ["", "encrypted"],
    ["sslmode=disable", "plain"],
    ["sslmode=allow", "plain"],
    ["sslmode=prefer", "encrypted"],
    ["sslmode=require", "encrypted"],
    ["sslmode=require&sslrootcert=server.crt", "encrypted"],
    ["sslmode=require&sslrootcert=other.crt", "refused"],
    ["sslmode=verify-ca", "refused"],
    ["sslmode=verify-ca&sslrootcert=server.crt", "encrypted"],
    ["sslmode=verify-ca&sslrootcert=other.crt", "refused"],
    ["sslmode=verify-full", "refused"],
    ["sslmode=verify-full&sslrootcert=server.crt", "refused"],
  ])("%j is %s", (query, outcome) => expectBoth(urlOf(query), outcome));

  test("verify-full takes the certificate's own name", () =>
    expectBoth(urlOf("sslmode=verify-full&sslrootcert=server.crt", "localhost"), "encrypted"));

  test("allow and prefer take the other way where the server refuses the first", async () => {
    await expectBoth(urlOf("sslmode=allow", undefined, "tls_only"), "encrypted");
    await expectBoth(urlOf("sslmode=prefer", undefined, "plain_only"), "plain");
  });

  test("the store works with sslmode=require", async () => {
    const [store, run] = [openSql(urlOf("sslmode=require", undefined, "tls_only")), runRecord()];
    await store.runs.save(run, []);
    expect(await store.jobs.script(run.id)).toBe("1 / 0");
    await store.close();
  });
});
