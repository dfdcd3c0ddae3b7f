// One case's project: its config, the user's folder, the command line, and a host whose gateway comes and goes.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { type HostOptions, startHost } from "../../support/host.ts";
import type { Case } from "./cases.ts";
import { answerOf } from "./scripts.ts";
import { API_DESCRIPTION, type Server, type Target } from "./servers.ts";

const ASK = { policy: { ask: ["@write"] } };
const SETTINGS: Record<Case["policy"], object> = {
  "no policy": {},
  "single approvals": ASK,
  "plans by setting": { ...ASK, approve: "plan" },
  "plans by request": {},
};

type Host = Awaited<ReturnType<typeof startHost>> & { gone: Promise<unknown> };

export class Project {
  targets: Record<Server, Target> = { crm: "staging", api: "staging" };
  #tokens = 0;
  #host: Host | undefined;
  readonly #cwd = tempFolder({ "api.json": API_DESCRIPTION });
  readonly #data = tempFolder({ log: "" });
  readonly #origin: string;
  readonly #settings: object;
  readonly #hostOptions: HostOptions;

  constructor({ policy }: Case, origin: string, store: string | undefined, hostOptions: HostOptions) {
    this.#origin = origin;
    this.#settings = { ...SETTINGS[policy], store, mounts: { data: { path: this.#data, mode: "rw" } } };
    this.#hostOptions = hostOptions;
    this.rotateToken();
  }

  get hasGateway(): boolean {
    return this.#host !== undefined;
  }

  get lines(): string[] {
    return readFileSync(join(this.#data, "log"), "utf8").split("\n").filter(Boolean);
  }

  cli(...args: string[]) {
    return codemode(args, { cwd: this.#cwd });
  }

  /** Starts a gateway if the last has ended. */
  async host(): Promise<Host> {
    if (this.#host) return this.#host;
    const host = await startHost({ ...this.#hostOptions, cwd: this.#cwd });
    const gone = new Promise((resolve) => Object.assign(host.client, { onclose: resolve }));
    return (this.#host = { ...host, gone });
  }

  async endGateway(how: "kill" | "close stdin"): Promise<void> {
    const host = this.#host;
    this.#host = undefined;
    if (host && how === "kill") process.kill(host.pid, "SIGKILL");
    else await host?.client.close();
    await host?.gone;
  }

  rotateToken(): void {
    this.#tokens++;
    this.#writeConfig();
  }

  /** Points an entry at its other target, and waits until a gateway that is running has taken that up. */
  async move(server: Server): Promise<void> {
    const target = this.targets[server] === "staging" ? "production" : "staging";
    this.targets = { ...this.targets, [server]: target };
    this.#writeConfig();
    const host = this.#host;
    if (!host) return;
    const probe = {
      code: `await ${server === "crm" ? "crm.look" : "api.export"}(key="probe")`,
      session: "probe",
    };
    await vi.waitFor(
      async () => expect((await host.execute(probe)).text).toContain(answerOf(target, "probe")),
      {
        timeout: 60_000,
        interval: 100,
      },
    );
  }

  #writeConfig(): void {
    const headers = { Authorization: `Bearer token-number-${this.#tokens}` };
    const urlOf = (server: Server) => `${this.#origin}/${this.targets[server]}/${server}`;
    const config = {
      mcpServers: { crm: { type: "http", url: urlOf("crm"), headers } },
      codemode: { ...this.#settings, apis: { api: { openapi: "api.json", baseUrl: urlOf("api"), headers } } },
    };
    writeFileSync(join(this.#cwd, ".mcp.json"), JSON.stringify(config));
  }
}
