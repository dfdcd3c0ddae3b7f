import { expect, it } from "vitest";
import { buildWheel, serveIndex } from "../../services/packages/index-server.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { realWheels } from "./session.ts";

it("lets a local tool import a configured package at the top of its module", async () => {
  const files = { "rates.py": "VAT = 20\n" };
  const { index } = await serveIndex([...realWheels, buildWheel("rates", { files })]);
  const { mirror } = await serveIndex([]);
  const cwd = tempFolder({ "tools.py": "from rates import VAT\n\ndef vat() -> int:\n    return VAT\n" });
  const settings = { packages: ["rates"], packageIndex: index, pyodideMirror: mirror };
  const codemode = startGateway({}, settings, { cwd, tools: ["tools.py:vat"] });
  expect((await codemode.execute("await local.vat()")).reply).toBe("20");
});
