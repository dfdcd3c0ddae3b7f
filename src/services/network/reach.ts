import { BlockList, isIPv4 } from "node:net";

/** How far away an address is. */
export type Reach = "public" | "private" | "loopback" | "reserved";

/** The first that holds an address counts. */
const SUBNETS: [Reach, string[]][] = [
  // Connecting to the unspecified address reaches this machine.
  ["loopback", ["127.0.0.0/8", "0.0.0.0/8", "::1/128", "::/128"]],
  // Clouds hand out credentials at link-local addresses, and at two inside the private ranges.
  ["reserved", ["169.254.0.0/16", "fe80::/10", "100.100.100.200/32", "fd00:ec2::/32"]],
  ["reserved", ["192.0.0.0/24", "224.0.0.0/3", "::/96", "ff00::/8"]],
  ["private", ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "198.18.0.0/15"]],
  ["private", ["fc00::/7", "fec0::/10", "64:ff9b:1::/48"]],
];
const RANGES = SUBNETS.map(([reach, subnets]) => [reach, ranges(subnets)] as const);

export const NOT_PUBLIC = SUBNETS.flatMap(([, subnets]) => subnets);

export function reachOf(address: string): Reach {
  const family = isIPv4(address) ? "ipv4" : "ipv6";
  return RANGES.find(([, list]) => list.check(address, family))?.[0] ?? "public";
}

/** An IPv4 range also holds its NAT64 form. `BlockList` itself knows the mapped form. */
function ranges(subnets: string[]): BlockList {
  const list = new BlockList();
  for (const subnet of subnets) {
    const [start = "", bits] = subnet.split("/");
    if (isIPv4(start)) {
      list.addSubnet(start, Number(bits), "ipv4");
      list.addSubnet(`64:ff9b::${start}`, 96 + Number(bits), "ipv6");
    } else {
      list.addSubnet(start, Number(bits), "ipv6");
    }
  }
  return list;
}
