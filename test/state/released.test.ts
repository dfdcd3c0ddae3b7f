// The files under test/fixtures/released were written by version 0.1.0. The login's tokens are a mock issuer's.
import { createHash } from "node:crypto";
import {
  appendFileSync,
  chmodSync,
  cpSync,
  readdirSync,
  readFileSync,
  writeFileSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { parseJson } from "../../src/platform/json.ts";
import { packageRoot, userFolders } from "../../src/platform/paths.ts";
import type { Remote } from "../../src/core/remote.ts";
import { pendingChanges } from "../../src/services/files/overlay/changes.ts";
import { Layers } from "../../src/services/files/overlay/layers.ts";
import { accept, discard } from "../../src/services/files/overlay/review.ts";
import { auditFile } from "../../src/ledger/audit/files.ts";
import { readAudit } from "../../src/ledger/audit/reader.ts";
import { LoginStore } from "../../src/state/logins.ts";
import { mounted, openWorkspace, treeOf } from "../services/files/support.ts";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";

beforeEach(() => void vi.stubEnv("XDG_STATE_HOME", tempFolder()));

function restore(fixture: string, to = join(userFolders().state, fixture)): string {
  cpSync(join(packageRoot, "test/fixtures/released", fixture), to, { recursive: true });
  return to;
}

describe("the audit log", () => {
  test("of the release is read whole", () => {
    restore("audit");
    const lines = readFileSync(auditFile(1), "utf8").trim().split("\n");
    expect(lines).toHaveLength(5);
    expect([...readAudit((why) => expect.fail(why))]).toEqual(lines.map(parseJson));
  });

  test("skips and counts lines that lack their fields", async () => {
    restore("audit");
    const [{ run, time }] = [...readAudit(() => {})] as any;
    const events = ["start", "send", "call", "end", "other"].map((event) => ({ v: 1, run, time, event }));
    const lines = [{ v: 1 }, {}, null, { ...events[0], session: "s", code: 1 }, ...events];
    appendFileSync(auditFile(1), lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
    const [all, one] = await Promise.all([codemode(["log"]), codemode(["log", run])]);
    expect(all.stdout).toBe(`${time}  ${run}  failed       1 × mock.set, 1 × mock.delete (not sent)\n`);
    expect(one.stdout).toContain('mock.delete({"id":9007199254740993})  denied');
    for (const { code, stderr } of [all, one])
      expect([code, stderr]).toEqual([0, expect.stringContaining("Skipped 9 lines")]);
  });
});

describe("an overlay", () => {
  function restoreOverlay() {
    const root = restore("overlays/folder", tempFolder());
    // A fingerprint includes the mode, which a checkout may change.
    for (const name of ["edited.txt", "gone.txt", "docs/moved.txt"]) chmodSync(join(root, name), 0o644);
    const name = createHash("sha256")
      .update(JSON.stringify([root, null]))
      .digest("hex")
      .slice(0, 32);
    const home = restore("overlays/state", join(userFolders().state, "overlays", name));
    const manifest = join(home, "overlay.json");
    writeFileSync(manifest, readFileSync(manifest, "utf8").replace('"{{folder}}"', JSON.stringify(root)));
    return { root, home, layers: new Layers(root, undefined) };
  }

  test("of the release is listed, shown and accepted whole", () => {
    const { root, layers } = restoreOverlay();
    const wanted = { docs: {}, "edited.txt": "new\n", "made.txt": "made\n", "moved.txt": "moved\n" };
    expect(Layers.all().map((each) => each.root)).toEqual([root]);
    expect(layers.summary).toEqual({ summary: "Tidied.", changedFiles: ["edited.txt"] });
    expect(treeOf(openWorkspace(mounted(root, "overlay")))).toEqual(wanted);
    expect(accept(layers).refused).toEqual([]);
    expect(treeOf(openWorkspace(mounted(root, "ro")))).toEqual(wanted);
  });

  test.each(["{}", "null", '{"path":1,"base":1,"summary":"x"}'])(
    "whose records are %s overwrites nothing",
    (text) => {
      const { root, home, layers } = restoreOverlay();
      const records = readdirSync(join(home, "replaced"), { recursive: true, encoding: "utf8" });
      for (const name of records.filter((each) => each.endsWith(".txt")))
        writeFileSync(join(home, "replaced", name), text);
      writeFileSync(join(home, "summary.json"), text);
      expect(layers.summary).toBeUndefined();
      expect(accept(layers).refused).toMatchObject([{ path: "edited.txt" }]);
      expect(treeOf(openWorkspace(mounted(root, "ro")))).toMatchObject({
        "edited.txt": "old\n",
        "gone.txt": "gone\n",
      });
      discard(layers);
      expect(pendingChanges(layers)).toEqual([]);

      writeFileSync(join(home, "overlay.json"), text);
      expect(() => pendingChanges(new Layers(root, undefined))).toThrow(`${home} is damaged`);
      expect(Layers.all()).toEqual([]);
    },
  );
});

test("a workspace of the release keeps its files when a new one is made, however old it is", async () => {
  const folder = restore("workspaces");
  const [name] = readdirSync(folder);
  utimesSync(join(folder, name!), 0, 0);
  const fs = openWorkspace();
  fs.write("a");
  await fs.workspace.upload({ b: "" });
  await fs.workspace.close();
  expect(readFileSync(join(folder, name!, "report.txt"), "utf8")).toBe("kept\n");
  expect(readdirSync(folder)).toEqual([name]);
});

describe("a login", () => {
  function restoreLogin() {
    const folder = restore("logins");
    const file = join(folder, readdirSync(folder)[0]!);
    // The name and the URL only decide the file's name. Nothing is sent.
    const store = new LoginStore({ name: "crm", transport: { url: "http://127.0.0.1:45445/mcp" } } as Remote);
    return { file, store, grant: JSON.parse(readFileSync(file, "utf8")).grant };
  }

  test("of the release is read whole", () => {
    const { store, grant } = restoreLogin();
    expect(store.read().grant?.tokens.refresh_token).toEqual(expect.any(String));
    expect(store.read()).toEqual({ grant });
  });

  test.each(["issuer", "discovery", "tokens"])("that lacks its %s counts as none", (field) => {
    const { file, store, grant } = restoreLogin();
    writeFileSync(
      file,
      JSON.stringify({ version: 1, grant: { ...grant, [field]: undefined }, challenge: { scope: 1 } }),
    );
    expect(store.read()).toEqual({});
  });

  test("that lacks its version is named", () => {
    const { file, store } = restoreLogin();
    writeFileSync(file, "{}");
    expect(() => store.read()).toThrow(`${file} has an unknown format`);
  });
});
