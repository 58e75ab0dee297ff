import { createSocket } from "node:dgram";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { networkInterfaces } from "node:os";

export const isLoopback = (address: string): boolean => /^(127\.|::1$)/.test(address);

/** The address of this machine from which it would reach a host. Connecting a UDP socket sends nothing. */
export async function addressToward(host: string): Promise<string> {
  const { address, family } = await lookup(host);
  const socket = createSocket(family === 6 ? "udp6" : "udp4");
  try {
    socket.connect(9, address);
    await once(socket, "connect");
    return socket.address().address;
  } finally {
    socket.close();
  }
}

export function interfaceWith(address: string): string | undefined {
  const has = (each: { address: string; internal: boolean }): boolean =>
    isLoopback(address) ? each.internal : each.address === address;
  return Object.entries(networkInterfaces()).find(([, addresses]) => addresses?.some(has))?.[0];
}

/** Throws when the address is not this machine's. */
export async function freePort(host: string): Promise<number> {
  const server = createServer().listen(0, host);
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
