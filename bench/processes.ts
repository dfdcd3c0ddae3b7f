import { execFileSync } from "node:child_process";

export interface Process {
  pid: number;
  megabytes: number;
  command: string;
}

/** A process and its children, with their resident memory. */
export function familyOf(pid: number): Process[] {
  const table = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,rss=,args="], { encoding: "utf8" });
  return table.split("\n").flatMap((row) => {
    const [own, parent, kilobytes, ...words] = row.trim().split(/\s+/);
    const isMember = Number(own) === pid || Number(parent) === pid;
    return isMember
      ? { pid: Number(own), megabytes: Number(kilobytes) / 1024, command: words.join(" ") }
      : [];
  });
}

export function isSandbox({ command }: Process): boolean {
  return command.includes("guest/main.js");
}
