// A server's own address on this machine. A port that another program holds is never taken for it.
import { BlockList } from "node:net";
import { networkInterfaces } from "node:os";
import { KIB } from "../../core/units.ts";
import { listFolder, readText } from "../kernel-files.ts";
import { descriptorsOf } from "../processes/descriptors.ts";
import type { ServerCommand } from "./commands.ts";

/** The kernel lists the listening sockets first, and a busy server's connections may fill megabytes. */
const TABLE_BYTES = 128 * KIB;
const LISTENING = "0A";
/** The bridges behind which Docker, Podman and Kubernetes keep this machine's containers. */
const CONTAINER_BRIDGE = /^(docker\d|br-[0-9a-f]{12}$|podman\d|cni)/;

interface Listener {
  /** Null for every address. */
  host: string | null;
  port: number;
  uid: string;
  inode: string;
}

/** Each 32-bit word is in the machine's own order, which is little-endian wherever we run. */
function hostOf(hex: string): string | null {
  if (/^0+$/.test(hex)) return null;
  const bytes = Buffer.from(hex, "hex").swap32();
  if (hex.length === 8 || hex.startsWith("0000000000000000FFFF0000")) return bytes.subarray(-4).join(".");
  return new URL(`http://[${bytes.toString("hex").replace(/.{4}(?=.)/g, "$&:")}]`).host;
}

/** Of the network namespace that this process is in. */
function listeners(folder: string): Listener[] {
  return ["tcp", "tcp6"].flatMap((table) =>
    (readText(`${folder}/net/${table}`, TABLE_BYTES) ?? "").split("\n").flatMap((line) => {
      const [, local = "", , state, , , , uid = "", , inode] = line.trim().split(/\s+/);
      const [hex = "", port = ""] = local.split(":");
      if (state !== LISTENING || !inode) return [];
      // A socket for every IPv6 address may take no IPv4.
      const host = hostOf(hex) ?? (table === "tcp6" ? "[::]" : null);
      return { host, port: Number.parseInt(port, 16), uid, inode };
    }),
  );
}

/** Another user's sockets cannot be seen, and then only the owner can be matched. TGI's router is a child. */
function ownListeners(sysroot: string, pid: number): Listener[] {
  const folder = `${sysroot}/proc/${pid}`;
  const children = listFolder(`${folder}/task`, /^\d+$/).flatMap(
    (task) => readText(`${folder}/task/${task}/children`)?.match(/\d+/g) ?? [],
  );
  const held = new Set(
    [pid, ...children].flatMap((each) => descriptorsOf(sysroot, Number(each))).map(({ target }) => target),
  );
  held.delete(null);
  const owner = /^Uid:\s+\d+\s+(\d+)/m.exec(readText(`${folder}/status`) ?? "")?.[1];
  return listeners(folder).filter(({ inode, uid }) => (held.size > 0 ? held.has(`socket:[${inode}]`) : uid === owner));
}

/** Only an address behind one of this machine's own bridges: any other could lead off the machine. */
function containerAddress(folder: string): string | undefined {
  const bridged = new BlockList();
  for (const [name, addresses = []] of Object.entries(networkInterfaces()))
    for (const { family, address, cidr } of CONTAINER_BRIDGE.test(name) ? addresses : [])
      if (family === "IPv4" && cidr) bridged.addSubnet(address, Number(cidr.split("/")[1]));
  const local = (readText(`${folder}/net/fib_trie`) ?? "").matchAll(/([\d.]+)\n\s+\/32 host LOCAL/g);
  return [...local].map(([, address = ""]) => address).find((address) => bridged.check(address));
}

export type Address = { url: string; problem: null } | { url: null; problem: string };

export function addressOf(sysroot: string, pid: number, { port, portInDoubt }: ServerCommand): Address {
  const own = ownListeners(sysroot, pid);
  const found = own.find((each) => each.port === port) ?? (portInDoubt && own.length === 1 ? own[0] : undefined);
  if (!found) return { url: null, problem: `it does not listen on port ${port} yet; for another, give --server URL` };
  const here = listeners("/proc/self").some(({ inode }) => inode === found.inode);
  const bound = found.host === "[::]" ? null : found.host;
  const inContainer = here ? undefined : containerAddress(`${sysroot}/proc/${pid}`);
  const host = here
    ? (bound ?? (found.host ? "[::1]" : "127.0.0.1"))
    : (bound ?? inContainer) === inContainer && inContainer;
  if (!host) return { url: null, problem: "its port is inside a container; give --server with the published one" };
  return { url: `http://${host}:${found.port}`, problem: null };
}
