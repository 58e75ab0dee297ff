// NVIDIA cards through nvidia-smi, for when NVML cannot be used from this process.
import { setTimeout as delay } from "node:timers/promises";
import type { Gpu, GpuProcess, Notice } from "../../core/reading.ts";
import type { PciCard } from "../sampler/pci.ts";
import type { GpuSource, SamplerOptions } from "../source.ts";
import { cardOnBus, withRemembered } from "./known-card.ts";
import { lostCard, smiErrorNotice } from "./smi-errors.ts";
import { type Loop, startLoop } from "./smi-loop.ts";
import { applySharedMemory, quantity, unreadable } from "./values.ts";

// The throttle reasons go by their old name, which every driver accepts. Fields that a driver refuses are dropped.
const GPU_FIELDS = `index count uuid pci.bus_id pci.device_id name driver_version compute_cap pstate fan.speed
  utilization.gpu utilization.memory utilization.encoder utilization.decoder memory.used memory.total memory.reserved
  temperature.gpu temperature.memory power.draw enforced.power.limit power.default_limit
  clocks.sm clocks.max.sm clocks.mem clocks_throttle_reasons.active
  pcie.link.gen.current pcie.link.gen.max pcie.link.width.current pcie.link.width.max ecc.mode.current
  ecc.errors.corrected.volatile.total ecc.errors.uncorrected.volatile.total
  ecc.errors.corrected.aggregate.total ecc.errors.uncorrected.aggregate.total
  remapped_rows.correctable remapped_rows.uncorrectable remapped_rows.pending remapped_rows.failure
  mig.mode.current fabric.state fabric.status gpu_recovery_action
  retired_pages.sbe retired_pages.dbe retired_pages.pending`.split(/\s+/);
const DETAIL_FIELDS = ["serial", "vbios_version", "persistence_mode", "clocks.max.memory"];
const PROCESS_FIELDS = ["pid", "gpu_uuid", "used_memory", "process_name"];

const STALE_AFTER_MS = 3000;
const KILL_AFTER_MS = 30_000;
/** Nothing marks the end of a round of processes, so one is taken to have gone when it is this late. */
const PROCESS_GRACE_MS = 1000;
const POLL_MS = 25;

function explain(loop: Loop): Notice {
  const message = `nvidia-smi gives no readings: ${loop.problem?.split("\n")[0] ?? "it does not answer"}.`;
  const fix = "It is tried again by itself. If this lasts, look for NVRM lines in `sudo dmesg`, or reboot.";
  return smiErrorNotice(loop.problem ?? "") ?? { kind: "fault", message, fix };
}

/** The first reading waits up to `timeoutMs` for the tool to list every card. */
export function openSmi(
  program: string,
  { intervalMs, sysroot, details }: SamplerOptions,
  onBus: readonly PciCard[],
  timeoutMs: number,
): GpuSource {
  const rows = new Map<string, { gpu: Gpu; seenMs: number }>();
  const lost = new Map<string, Gpu>();
  const apps = new Map<string, { gpuId: string; process: GpuProcess; seenMs: number }>();
  let expected = Number.POSITIVE_INFINITY;
  // Time passes only between readings, so that a pause of this process does not make the rows look old.
  let nowMs = 0;
  let heardMs = 0;

  /** Many drivers print nothing of any card when one is lost, unless the others are asked for by address. */
  function cards(): string[] {
    const all = rows.size > 0 ? [...rows.keys()] : onBus.map((card) => card.address);
    return lost.size === 0 ? [] : all.filter((address) => !lost.has(address));
  }

  function onText(line: string): boolean {
    const card = lostCard(line);
    if (!card || lost.has(card.pciAddress)) return false;
    const position = onBus.findIndex(({ address }) => address === card.pciAddress);
    const index = card.index ?? (position < 0 ? rows.size + lost.size : position);
    const gpu = rows.get(card.pciAddress)?.gpu ?? cardOnBus(index, onBus[position] ?? { address: card.pciAddress });
    lost.set(
      card.pciAddress,
      withRemembered(unreadable({ ...gpu, source: "nvidia-smi" }, "lost", card.reason), sysroot),
    );
    rows.delete(card.pciAddress);
    return true;
  }

  const gpuLoop = startLoop(program, {
    query: "gpu",
    fields: details ? [...GPU_FIELDS, ...DETAIL_FIELDS] : GPU_FIELDS,
    intervalMs,
    cards,
    onText,
    onRow(columns, cells) {
      const gpu = columns.gpu(cells, rows.size);
      if (!gpu) return;
      expected = quantity(cells[1]?.trim()) ?? expected;
      const key = gpu.pciAddress ?? [...rows].find(([, row]) => row.gpu.index === gpu.index)?.[0] ?? gpu.id;
      const before = rows.get(key)?.gpu ?? gpu;
      rows.set(key, {
        gpu:
          gpu.status === "lost"
            ? { ...unreadable(before, "lost", gpu.statusReason), recoveryAction: gpu.recoveryAction }
            : gpu,
        seenMs: nowMs,
      });
      lost.delete(key);
      heardMs = nowMs;
    },
  });
  const appLoop = startLoop(program, {
    query: "compute-apps",
    fields: PROCESS_FIELDS,
    intervalMs,
    cards,
    onText,
    onRow(columns, cells) {
      const row = columns.process(cells, 0);
      if (row) apps.set(`${row.gpu.id} ${row.process.pid}`, { gpuId: row.gpu.id, process: row.process, seenMs: nowMs });
    },
  });

  async function firstRound(): Promise<void> {
    const listed = (): boolean => rows.size + lost.size >= expected && (appLoop.answering || appLoop.problem !== null);
    for (let ms = 0; ms < timeoutMs && gpuLoop.problem === null && !listed(); ms += POLL_MS) await delay(POLL_MS);
    // Processes follow their header.
    await delay(POLL_MS);
  }

  function current({ gpu, seenMs }: { gpu: Gpu; seenMs: number }): Gpu {
    if (gpu.status !== "ok") return gpu;
    const mine = [...apps.values()].filter((app) => app.gpuId === gpu.id).map((app) => ({ ...app.process }));
    const status = nowMs - seenMs > intervalMs + STALE_AFTER_MS ? "stale" : "ok";
    const reading: Gpu = { ...gpu, status, processes: appLoop.answering ? mine : null };
    applySharedMemory(reading);
    return reading;
  }

  return {
    async read() {
      if (nowMs === 0) await firstRound();
      for (const [key, app] of apps) if (nowMs - app.seenMs > Math.max(intervalMs, PROCESS_GRACE_MS)) apps.delete(key);
      const gpus = [...[...rows.values()].map(current), ...lost.values()].sort((a, b) => a.index - b.index);
      const silent = gpus.length === 0 || gpus.some((gpu) => gpu.status === "stale");
      if (nowMs - heardMs > intervalMs + KILL_AFTER_MS) {
        heardMs = nowMs;
        gpuLoop.restart();
        appLoop.restart();
      }
      nowMs += intervalMs;
      return { gpus, notices: silent ? [explain(gpuLoop)] : [] };
    },
    close() {
      gpuLoop.close();
      appLoop.close();
    },
  };
}
