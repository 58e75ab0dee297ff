// Finds the inference servers behind the processes that use a GPU. It contacts nothing.
import { basename } from "node:path";
import type { Gpu, Server } from "../../core/reading.ts";
import { UNKNOWN_SERVER } from "../../core/server.ts";
import { GIB, KIB } from "../../core/units.ts";
import { hasLiveProc, listFolder, readText } from "../kernel-files.ts";
import { descriptorsOf } from "../processes/descriptors.ts";
import { readProcessStat } from "../processes/stat.ts";
import { cached } from "../rates.ts";
import { type Address, addressOf } from "./address.ts";
import { type ServerCommand, serverCommand } from "./commands.ts";

/** SGLang's schedulers, the deepest, are three below their server. */
const MAX_ANCESTORS = 4;
const MAX_COMMAND_BYTES = 64 * KIB;
const RECHECK_MS = 5000;
const SCAN_MS = 15_000;

/** `sleeps` is not for the snapshot. */
export type FoundServer = Server & { sleeps?: boolean };

interface Launched {
  pid: number;
  command: ServerCommand;
}

function commandOf(sysroot: string, pid: number): ServerCommand | null {
  const words = (file: string): string[] =>
    (readText(`${sysroot}/proc/${pid}/${file}`, MAX_COMMAND_BYTES) ?? "").split("\0");
  return serverCommand(words("cmdline"), () =>
    Object.fromEntries(words("environ").map((entry) => entry.split("=", 2))),
  );
}

/** The process itself or its nearest ancestor that is a server. Ollama's runner may be llama.cpp's server, and is not ours to ask. */
function launchedAbove(sysroot: string, pid: number): Launched | null {
  const found: Launched[] = [];
  for (let [at, steps] = [pid, 0]; at > 0 && steps <= MAX_ANCESTORS; steps++) {
    const command = commandOf(sysroot, at);
    if (command) found.push({ pid: at, command });
    at = readProcessStat(sysroot, at)?.parentPid ?? 0;
  }
  // A worker that was forked has its server's command line too.
  const same = (each: Launched): boolean => JSON.stringify(each.command) === JSON.stringify(found[0]?.command);
  return found.find(({ command }) => command.engine === "ollama") ?? found.findLast(same) ?? null;
}

function described({ pid, command }: Launched, address: Address): FoundServer {
  const { engine, model, sleeps } = command;
  return { ...UNKNOWN_SERVER, engine, pid, model: model && basename(model), gpuIndexes: [], sleeps, ...address };
}

/** The server that this process is, or works for. */
export function serverOfProcess(pid: number, sysroot = "/"): FoundServer | null {
  const launched = launchedAbove(sysroot, pid);
  return launched && described(launched, addressOf(sysroot, launched.pid, launched.command));
}

/** Every server that can be seen, on a GPU or not. It reads the whole process table. */
export function everyServer(sysroot: string, keep: (pid: number) => boolean = () => true): Launched[] {
  const pids = listFolder(`${sysroot}/proc`, /^\d+$/).map(Number);
  // Most machines have none, and are spared the walk through every process's ancestors.
  if (!pids.some((pid) => commandOf(sysroot, pid))) return [];
  const all = pids.flatMap((pid) => {
    const launched = launchedAbove(sysroot, pid);
    return launched && keep(pid) ? launched : [];
  });
  return [...new Map(all.map((each) => [each.pid, each])).values()];
}

/** In a container the driver lists the host's PIDs, or none. */
const hidesItsUser = ({ processes, memoryUsedBytes, vendor }: Gpu): boolean =>
  vendor === "nvidia" && (processes?.length ? processes.some(({ foreign }) => foreign) : (memoryUsedBytes ?? 0) > GIB);

/** Gives a function to call with each reading's GPUs. It marks those that serve. */
export function followServers(sysroot: string): (gpus: Gpu[]) => FoundServer[] {
  if (!hasLiveProc(sysroot)) return () => [];
  const holdsCard = (pid: number): boolean =>
    descriptorsOf(sysroot, pid).some(({ target }) => target?.startsWith("/dev/nvidia"));
  const scan = cached(SCAN_MS, () => everyServer(sysroot, holdsCard));
  let kept = new Map<string, (nowMs: number) => unknown>();

  return (gpus) => {
    const [before, nowMs] = [kept, performance.now()];
    kept = new Map();
    const remembered = <T>(key: string, maxAgeMs: number, compute: () => T): T => {
      const get = kept.get(key) ?? before.get(key) ?? cached(maxAgeMs, compute);
      kept.set(key, get);
      return get(nowMs) as T;
    };
    const servers = new Map<number, FoundServer>();
    const add = (launched: Launched, cards: readonly Gpu[]): void => {
      const { pid, command } = launched;
      const address = remembered(`address ${pid}`, RECHECK_MS, () => addressOf(sysroot, pid, command));
      const server = servers.get(pid) ?? described(launched, address);
      servers.set(pid, server);
      for (const gpu of cards) {
        gpu.serving = true;
        if (!server.gpuIndexes.includes(gpu.index)) server.gpuIndexes.push(gpu.index);
      }
    };
    for (const gpu of gpus)
      for (const { pid, foreign, startTicks } of gpu.processes ?? []) {
        const launched = !foreign && remembered(`${pid}@${startTicks}`, SCAN_MS, () => launchedAbove(sysroot, pid));
        if (launched) add(launched, [gpu]);
      }
    const hiding = gpus.filter(hidesItsUser);
    const unplaced = hiding.length > 0 ? scan(nowMs).filter(({ pid }) => !servers.has(pid)) : [];
    // Which cards a server has can be told only when it is alone, and takes as many as are in use.
    const certain = unplaced.length === 1 && unplaced[0]?.command.gpuCount === hiding.length;
    for (const launched of unplaced) add(launched, certain || gpus.length === 1 ? hiding : []);
    return [...servers.values()];
  };
}
