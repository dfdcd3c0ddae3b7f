// The build bundles this file. One module loads far sooner than the library's three hundred, and installs smaller.
export { Kysely, PostgresDialect, sql, SqliteDialect } from "kysely";
