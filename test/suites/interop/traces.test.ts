import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { eventually } from "../../doors/http/team.ts";
import { expectOneTrace } from "../../gateway/tracing.ts";
import { freePort } from "../../sources/mcp/web.ts";

test.each(["", "http/json"])(
  "the OpenTelemetry Collector's receiver gets one trace, with the protocol '%s'",
  async (protocol) => {
    const address = `127.0.0.1:${await freePort()}`;
    const collector = spawn(process.env.CODEMODE_TEST_COLLECTOR!, [address], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    onTestFinished(() => void collector.kill());
    const lines: string[] = [];
    createInterface(collector.stdout).on("line", (line) => lines.push(line));
    await eventually(() => expect(lines).toEqual(["{}"]));
    await expectOneTrace(
      { OTEL_EXPORTER_OTLP_ENDPOINT: `http://${address}`, OTEL_EXPORTER_OTLP_PROTOCOL: protocol },
      () => lines.map((line) => JSON.parse(line)),
    );
  },
);
