import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Agent, fetch } from "undici";
import { expect } from "vitest";
import { packageRoot } from "../../../src/platform/paths.ts";
import { eventually } from "../../doors/http/team.ts";
import { tempFolder } from "../../support/folders.ts";

/** Runs the shipped deploy/nginx.conf, changed only where its first lines tell a user to. */
export async function startNginx(port: number, replicas: string[]) {
  const folder = tempFolder({ "main.conf": readFileSync(new URL("main.conf", import.meta.url)) });
  const certificate =
    "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...certificate.split(" "), "-keyout", "privkey.pem", "-out", "fullchain.pem"], {
    cwd: folder,
    stdio: "pipe",
  });
  const addresses = replicas.map((url) => new URL(url).host);
  const config = readFileSync(join(packageRoot, "deploy/nginx.conf"), "utf8")
    .replaceAll(/(?<=^ *server )[^\s{]+/gm, () => addresses.shift()!)
    .replaceAll(/(?<=^ *listen )[^\s;]+/gm, `127.0.0.1:${port}`)
    .replaceAll("/etc/ssl/codemode", folder);
  writeFileSync(join(folder, "codemode.conf"), config);

  const log = join(folder, "error.log");
  const nginx = spawn("nginx", ["-p", folder, "-e", log, "-c", join(folder, "main.conf")], {
    stdio: "inherit",
  });
  await once(nginx, "spawn");
  const exited = once(nginx, "exit");
  const dispatcher = new Agent({ connect: { ca: readFileSync(join(folder, "fullchain.pem")) } });
  const trusting = async (url: string | URL, init: any = {}) => {
    const reply = await fetch(url, { ...init, headers: [...new Headers(init.headers)], dispatcher });
    return new Response(reply.body, { status: reply.status, headers: [...reply.headers] });
  };
  await Promise.race([
    eventually(async () => expect((await trusting(`https://127.0.0.1:${port}/healthz`)).status).toBe(200)),
    exited.then(() => Promise.reject(new Error(`nginx ended: ${readFileSync(log, "utf8")}`))),
  ]);
  return { fetch: trusting, stop: () => (nginx.kill(), exited) };
}
