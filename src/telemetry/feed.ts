// Readings for a process that must not call a driver itself.
import type { Snapshot } from "../core/reading.ts";
import { FIRST_START_LIMIT_MS, supervise } from "./sampler/supervisor.ts";
import type { SamplerOptions } from "./source.ts";

const SLOW_DRIVER =
  "Waiting for the GPU driver to start, which can take a minute. With NVIDIA's, `sudo nvidia-smi -pm 1` (persistence mode) keeps it ready.";
/** What the GPUs' activity counters need between two samples, and over one period of a container's CPU limit. */
const RATE_WINDOW_MS = 112;
/** After this long, a one-off reading settles for what there is. */
const TIMEOUT_MS = 10_000;
/** Whoever is about to use a GPU waits this long for its driver: one slow start, and a second try. */
export const DRIVER_TIMEOUT_MS: number = FIRST_START_LIMIT_MS + TIMEOUT_MS;

export const isDriverStarting = ({ notices }: Snapshot): boolean =>
  notices.some(({ code }) => code === "driver-starting");

/**
 * Calls back with a snapshot each interval until `stop`, which never waits. When readings stop arriving, the last
 * ones are repeated with `stale` set, and the sampler is restarted.
 */
export function watchSampler(options: SamplerOptions, onSnapshot: (snapshot: Snapshot) => void): { stop(): void } {
  const { intervalMs, sysroot, diskPath, stateDir, servers, slowFile } = options;
  return supervise({ intervalMs, sysroot, diskPath, stateDir, servers, slowFile }, (snapshot) => onSnapshot(snapshot));
}

export interface SnapshotOptions {
  details?: SamplerOptions["details"];
  /** With this, a driver that is slow to start is waited for, and this is told so once. */
  onSlowDriver?(message: string): void;
}

/**
 * One reading. "with-rates" takes two samples and includes the machine's inventory; "first" is the quickest that
 * lists every device. A driver that never answers gives a snapshot with a `fault` notice.
 */
export async function takeSnapshot(
  options: SamplerOptions,
  mode: "with-rates" | "first",
  more: SnapshotOptions = {},
): Promise<Snapshot> {
  const withInventory = mode === "with-rates";
  const taken = await takeSnapshots({ ...options, withInventory }, withInventory ? 2 : 1, {
    details: withInventory,
    ...more,
  });
  return taken.at(-1) as Snapshot;
}

/** `count` readings in quick succession, or fewer when the driver does not answer. */
export function takeSnapshots(
  { sysroot, diskPath, withInventory }: SamplerOptions & { withInventory?: boolean },
  count: number,
  { details, onSlowDriver }: SnapshotOptions,
): Promise<Snapshot[]> {
  const startMs = performance.now();
  let taken: Snapshot[] = [];
  let slow = false;
  return new Promise((resolve) => {
    const feed = supervise(
      { intervalMs: RATE_WINDOW_MS, sysroot, diskPath, withInventory, details, brief: true },
      (snapshot, origin) => {
        // nvidia-smi may answer first, but has no NVLinks, Xids or InfoROM. Whoever judges the cards waits for NVML.
        const settlesForSmi = !(details && onSlowDriver) && snapshot.gpus.some((gpu) => gpu.source === "nvidia-smi");
        const listsDevices = !origin.provisional || settlesForSmi;
        taken = listsDevices && origin.count > 1 ? [...taken, snapshot].slice(-count) : [snapshot];
        if (onSlowDriver && !slow && !listsDevices) {
          slow = true;
          onSlowDriver(SLOW_DRIVER);
        }
        const starting = onSlowDriver && isDriverStarting(snapshot);
        const late = performance.now() - startMs > (starting ? DRIVER_TIMEOUT_MS : TIMEOUT_MS);
        // Once a slow driver has started, the rest of the readings come at once.
        const coming = listsDevices && origin.count > 0;
        if (coming ? origin.count < count : !late) return;
        feed.stop();
        resolve(taken);
      },
    );
  });
}
