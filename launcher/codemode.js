#!/usr/bin/env node
// The `codemode` command. An install from git that ran no scripts has only the source, so the first run builds it.
import { existsSync } from "node:fs";

const main = new URL("../dist/cli/main.js", import.meta.url);
if (!existsSync(main)) (await import("./build.js")).buildAside();
await import(main.href);
