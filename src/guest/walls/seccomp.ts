// Behind this filter a process can make only the system calls in syscalls.ts. Any other call fails with an
// error and does not kill the process. The filter cannot read paths, so files are left to Landlock.
import type { KernelWalls } from "../../core/walls.ts";
import { addressOf, longs, prctl } from "./libc.ts";
import { CHANGING_MODES, CONDITIONAL, NETWORKING, RUNNING, type Syscall, WRITING } from "./syscalls.ts";

/** Classic BPF. A jump counts the instructions that it skips. */
type Instruction = readonly [code: number, skipIfTrue: number, skipIfFalse: number, operand: number];

const LOAD = 0x20;
const AND = 0x54;
const JUMP_IF_EQUAL = 0x15;
const RETURN = 0x06;
const ALLOW: Instruction = [RETURN, 0, 0, 0x7fff0000];
const SKIP: Instruction = [RETURN, 0, 0, 0x50000];
const FAIL_EPERM: Instruction = [RETURN, 0, 0, 0x50000 | 1];
const FAIL_ENOSYS: Instruction = [RETURN, 0, 0, 0x50000 | 38];

// Offsets in the kernel's `seccomp_data`.
const NUMBER_AT = 0;
const ARCHITECTURE_AT = 4;
const ARGUMENTS_AT = 16;

const ARCHITECTURES = {
  x86_64: { id: 0xc000003e, column: 0 },
  aarch64: { id: 0xc00000b7, column: 1 },
} as const;
const architecture = ARCHITECTURES[Deno.build.arch];

const PR_SET_SECCOMP = 22;
const MODE_FILTER = 2;
const CLONE_THREAD = 0x10000;
const SOCKET_TYPE_MASK = 0xf;
const SOCK_STREAM = 1;
const INTERNET_FAMILIES = { AF_INET: 2, AF_INET6: 10 };
const PRCTL_OPTIONS = { PR_SET_NAME: 15, PR_GET_NAME: 16, PR_SET_VMA: 0x53564d41 };
const IOCTL_REQUESTS = { TCGETS: 0x5401, FIONREAD: 0x541b, FIONBIO: 0x5421, FIOCLEX: 0x5451 };
/** Not F_SETOWN, which would have the kernel signal another process. */
const FCNTL_COMMANDS = { F_DUPFD: 0, F_GETFD: 1, F_SETFD: 2, F_GETFL: 3, F_SETFL: 4, F_DUPFD_CLOEXEC: 1030 };

/** False where the kernel has no seccomp, or we have no table for its architecture. */
export function raiseSeccomp(walls: KernelWalls): boolean {
  if (!architecture) return false;
  const program = filter(walls);
  const encoded = program.map(
    ([code, ifTrue, ifFalse, operand]) =>
      (BigInt(operand) << 32n) + BigInt(code + ifTrue * 2 ** 16 + ifFalse * 2 ** 24),
  );
  return prctl(PR_SET_SECCOMP, MODE_FILTER, addressOf(longs(program.length, addressOf(longs(...encoded)))));
}

function filter({ write, hasNetwork }: KernelWalls): Instruction[] {
  const allowed = { ...RUNNING, ...(write.length > 0 && WRITING), ...(hasNetwork && NETWORKING) };
  const { clone, tgkill, prctl, prlimit64, ioctl, fcntl, socket, socketpair } = CONDITIONAL;
  return [
    // Another architecture's calls, such as i386's on x86-64, have other numbers.
    [LOAD, 0, 0, ARCHITECTURE_AT],
    [JUMP_IF_EQUAL, 1, 0, architecture.id],
    FAIL_ENOSYS,
    [LOAD, 0, 0, NUMBER_AT],
    ...Object.values(allowed).flatMap((call) => on(call, [ALLOW])),
    ...Object.values(write.length > 0 ? CHANGING_MODES : {}).flatMap((call) => on(call, [SKIP])),
    // Threads, but no processes. `clone3` hides its flags from a filter; without it libc uses `clone`.
    ...on(clone, allowIf(0, [CLONE_THREAD], CLONE_THREAD)),
    ...on(tgkill, allowIf(0, [Deno.pid])),
    ...on(prctl, allowIf(0, Object.values(PRCTL_OPTIONS))),
    ...on(prlimit64, allowIfNull(2)),
    ...on(ioctl, allowIf(1, Object.values(IOCTL_REQUESTS))),
    ...on(fcntl, allowIf(1, Object.values(FCNTL_COMMANDS))),
    ...on(socket, allowIf(0, hasNetwork ? Object.values(INTERNET_FAMILIES) : [])),
    // Deno's event loop wakes itself through a pair. A pair of datagram sockets could address others.
    ...on(socketpair, allowIf(1, [SOCK_STREAM], SOCKET_TYPE_MASK)),
    FAIL_ENOSYS,
  ];
}

function on(call: Syscall, verdict: Instruction[]): Instruction[] {
  const number = call[architecture.column];
  return number === undefined ? [] : [[JUMP_IF_EQUAL, 0, verdict.length, number], ...verdict];
}

/** By an argument's low 32 bits, which are all that the kernel reads of these. */
function allowIf(argument: number, values: number[], mask = 0xffffffff): Instruction[] {
  return [
    [LOAD, 0, 0, ARGUMENTS_AT + 8 * argument],
    [AND, 0, 0, mask],
    ...values.flatMap((value): Instruction[] => [[JUMP_IF_EQUAL, 0, 1, value], ALLOW]),
    FAIL_EPERM,
  ];
}

function allowIfNull(argument: number): Instruction[] {
  return [
    [LOAD, 0, 0, ARGUMENTS_AT + 8 * argument + 4],
    [JUMP_IF_EQUAL, 1, 0, 0],
    FAIL_EPERM,
    ...allowIf(argument, [0]),
  ];
}
