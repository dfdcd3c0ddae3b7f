// Pure decisions: no test here looks up a name or sends anything.
import { describe, expect, test } from "vitest";
import { addressRefusal, hostRefusal, parseRules, targetOf } from "../../../src/services/network/access.ts";
import { reachOf } from "../../../src/services/network/reach.ts";

type AllowNet = true | string[];

const asking = (allowNet: AllowNet, url: string) => hostRefusal(parseRules(allowNet), targetOf(new URL(url)));
const reaching = (allowNet: AllowNet, url: string, address: string) =>
  addressRefusal(parseRules(allowNet), targetOf(new URL(url)), address);

describe("hosts", () => {
  test.each<[AllowNet, string]>([
    [true, "https://example.com"],
    [true, "http://203.0.113.5:81"],
    [["example.com"], "http://example.com:8080"],
    [["example.com:443"], "https://example.com"],
    [["example.com:80"], "http://example.com"],
    [[" Example.COM. "], "https://example.com."],
    [["bücher.example"], "https://xn--bcher-kva.example"],
    [["*.example.com"], "https://a.b.example.com"],
    [["*:443"], "https://example.com"],
    [["127.0.0.1:3000"], "http://2130706433:3000"],
    [["[0:0::1]"], "http://[::1]:3000"],
    [["169.254.1.1"], "http://169.254.1.1"],
  ])("%j allows %s", (allowNet, url) => expect(asking(allowNet, url)).toBeUndefined());

  test.each<[AllowNet, string, string]>([
    [[], "https://example.com", "example.com:443"],
    [["example.com"], "https://api.example.com", "api.example.com:443"],
    [["example.com"], "https://example.com@other.example", "other.example:443"],
    [["example.com:443"], "http://example.com", "example.com:80"],
    [["*.example.com"], "https://example.com", "example.com:443"],
    [["*.example.com"], "https://notexample.com", "notexample.com:443"],
    [true, "http://0x7f.1:3000", "127.0.0.1:3000"],
    [true, "http://10.0.0.1", "10.0.0.1:80"],
    [true, "http://169.254.1.1", "169.254.1.1:80"],
    [["*", "127.0.0.1:3000"], "http://127.0.0.1:3001", "127.0.0.1:3001"],
    [true, "http://[::ffff:127.0.0.1]", "[::ffff:7f00:1]:80"],
  ])("%j refuses %s, and names the entry that would allow it", (allowNet, url, entry) => {
    expect(asking(allowNet, url)?.message).toContain(`adding "${entry}" to the "allowNet" setting`);
    expect(asking([entry], url)).toBeUndefined();
  });

  test.each([
    "",
    "https://example.com",
    "example.com/api",
    "example.com:99999",
    "::1",
    "a*.example",
    "u@example.com",
  ])("%j is no rule", (text) =>
    expect(() => parseRules([text])).toThrow(
      `${JSON.stringify(text)} in the "allowNet" setting is not a host`,
    ),
  );
});

describe("the address that a name leads to", () => {
  test.each<[AllowNet, string, string, boolean]>([
    [true, "https://example.com", "203.0.113.5", true],
    [true, "https://example.com", "192.168.0.1", false],
    [true, "http://localhost", "127.0.0.1", false],
    [["*.example.com"], "https://a.example.com", "10.0.0.1", false],
    [["wiki.example"], "https://wiki.example", "10.0.0.1", true],
    [["wiki.example"], "https://wiki.example", "127.0.0.1", false],
    [["wiki.example"], "https://wiki.example", "169.254.1.1", false],
    [["wiki.example"], "https://wiki.example", "fe80::1%eth0", false],
    [["wiki.example", "127.0.0.1:443"], "https://wiki.example", "127.0.0.1", true],
    [["wiki.example", "127.0.0.1:80"], "https://wiki.example", "127.0.0.1", false],
    [["localhost:3000"], "http://localhost:3000", "::1", true],
    [["app.localhost"], "http://app.localhost", "127.0.0.1", true],
  ])("%j, %s at %s: allowed is %s", (allowNet, url, address, isAllowed) => {
    expect(reaching(allowNet, url, address) === undefined).toBe(isAllowed);
  });

  test.each(
    Object.entries({
      public: ["203.0.113.5", "172.32.0.1", "2001:db8::1", "::ffff:203.0.113.5", "64:ff9b::203.0.113.5"],
      private: ["10.1.1.1", "172.31.0.1", "100.64.0.1", "fd12::1", "::ffff:10.0.0.1", "64:ff9b::10.0.0.1"],
      loopback: ["127.9.9.9", "0.0.0.0", "::", "::1", "::ffff:7f00:1"],
      reserved: [
        "169.254.0.1",
        "100.100.100.200",
        "fd00:ec2::1",
        "224.0.0.1",
        "255.255.255.255",
        "::127.0.0.1",
      ],
    }),
  )("%s addresses", (reach, addresses) => expect(addresses.map(reachOf)).toEqual(addresses.map(() => reach)));
});
