import { realpathSync, statfsSync } from "node:fs";

/** Linux's numbers for the file systems that several machines can share. */
const SHARED_TYPES = {
  nfs: 0x6969,
  smb: 0x517b,
  smb2: 0xfe534d42,
  cifs: 0xff534d42,
  plan9: 0x01021997,
  fuse: 0x65735546, // Such as sshfs, GlusterFS and a virtual machine's shared folder.
  vboxsf: 0x786f4256,
  afs: 0x5346414f,
  kafs: 0x6b414653,
  ceph: 0x00c36400,
  lustre: 0x0bd00bd0,
  gpfs: 0x47504653,
  beegfs: 0x19830326,
  gfs2: 0x01161970,
  ocfs2: 0x7461636f,
};

/** Whether other machines may have this file open too. The file must exist. */
export function mayBeOnNetworkDrive(file: string): boolean {
  // A drive letter that is mapped to a share resolves to that share's path.
  if (process.platform === "win32") return realpathSync.native(file).startsWith("\\\\");
  const typeOf = (path: string): number =>
    Number(BigInt.asUintN(32, statfsSync(path, { bigint: true }).type));
  // macOS numbers its file systems as it loads them, so only the kind of the system's own disk is known to be local.
  if (process.platform !== "linux") return typeOf(file) !== typeOf("/");
  return Object.values(SHARED_TYPES).includes(typeOf(file));
}
