// Keeps snapshots coming whatever a driver does. The main sampler is restarted for as long as it fails. While one
// driver keeps it from starting, a standby sampler that avoids that driver supplies everything else.
import type { Gpu, Notice, Snapshot } from "../../core/reading.ts";
import { unknownHost } from "../../core/unknown.ts";
import { boundedXids } from "../nvidia/values.ts";
import { type SamplerChild, startSampler } from "./child.ts";
import type { SamplerRequest } from "./protocol.ts";

/** How late a snapshot may be before the last one is called stale, and before the sampler is killed. */
const STALE_AFTER_MS = 2000;
const KILL_AFTER_MS = 5000;
/** Without persistence mode, a healthy driver can take a minute to start eight cards. */
export const FIRST_START_LIMIT_MS = 80_000;
const START_LIMIT_MS = 30_000;
const STANDBY_AFTER_MS = 3000;
const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;
/** A sampler that lasted this long was healthy, so the back-off starts over. */
const HEALTHY_MS = 30_000;
const MAX_TICK_MS = 1000;
const FIX = "It is tried again by itself. If this lasts, look for driver errors in `sudo dmesg`, or reboot.";
const STARTING =
  "It may only be starting, which takes up to a minute with persistence mode off (`sudo nvidia-smi -pm 1` turns it on).";

export interface Origin {
  /** How many snapshots its sampler has sent, this one included; 0 for a stale one. */
  count: number;
  /** It comes from the standby, and the driver may yet prove to be only slow. */
  provisional: boolean;
}

const staleGpu = (gpu: Gpu): Gpu => ({ ...gpu, status: "stale" });

/** The Xid errors that a sampler saw just before it died are the ones that matter most. */
function keepXids(earlier: readonly Gpu[], gpus: readonly Gpu[]): void {
  for (const { id, xids, xidCount } of earlier) {
    const gpu = xids?.length ? gpus.find((one) => one.id === id) : undefined;
    if (!gpu || !xids) continue;
    gpu.xids = boundedXids([...xids, ...(gpu.xids ?? [])]);
    gpu.xidCount = (xidCount ?? xids.length) + (gpu.xidCount ?? 0);
  }
}

export function supervise(
  request: SamplerRequest,
  emit: (snapshot: Snapshot, origin: Origin) => void,
): { stop(): void } {
  const { intervalMs } = request;
  const tickMs = Math.min(intervalMs, MAX_TICK_MS);
  let main: SamplerChild | null = null;
  let standby: SamplerChild | null = null;
  let restart: NodeJS.Timeout | undefined;
  let ticker: NodeJS.Timeout | undefined;
  let stopped = false;
  let failures = 0;
  let trouble = "does not answer";
  let last: Snapshot | null = null;
  let knownGpus: Gpu[] = [];
  let quietMs = 0;
  let nextStaleMs = START_LIMIT_MS / 2;

  function deliver(snapshot: Snapshot, origin: Origin): void {
    last = snapshot;
    quietMs = 0;
    nextStaleMs = intervalMs + STALE_AFTER_MS;
    emit(snapshot, origin);
  }

  function emitStale(): void {
    const notice: Notice = { kind: "fault", message: `Readings have stopped: the sampler ${trouble}.`, fix: FIX };
    const base: Snapshot = last ?? { schema: 1, time: null, stale: true, host: unknownHost(), gpus: [], notices: [] };
    const [time, gpus, notices] = [new Date().toISOString(), base.gpus.map(staleGpu), [notice, ...base.notices]];
    nextStaleMs = quietMs + intervalMs;
    emit({ ...base, time, stale: true, gpus, notices }, { count: 0, provisional: false });
  }

  function startStandby(avoid: string): void {
    if (standby) return;
    const onSnapshot = (snapshot: Snapshot): void => {
      // Cards that only the avoided driver can read keep their rows, and so do the numbers of the others.
      const unread = knownGpus.filter((known) => !snapshot.gpus.some((gpu) => gpu.id === known.id));
      const indexOf = (gpu: Gpu): number => knownGpus.find((known) => known.id === gpu.id)?.index ?? gpu.index;
      const gpus = [...snapshot.gpus.map((gpu) => ({ ...gpu, index: indexOf(gpu) })), ...unread.map(staleGpu)];
      const notice: Notice = { kind: "fault", message: `The ${avoid} driver ${trouble}.`, fix: FIX };
      if (failures === 0) Object.assign(notice, { code: "driver-starting", fix: STARTING });
      deliver(
        { ...snapshot, gpus: gpus.sort((a, b) => a.index - b.index), notices: [notice, ...snapshot.notices] },
        { count: child.count, provisional: failures === 0 },
      );
    };
    const child = startSampler({ ...request, avoid }, onSnapshot, () => {
      if (standby === child) standby = null;
    });
    standby = child;
  }

  function stopStandby(): void {
    standby?.kill();
    standby = null;
  }

  function fail(child: SamplerChild, how: string): void {
    main = null;
    child.kill();
    failures++;
    trouble = how;
    tickIn(tickMs);
    // Once every source has answered, the one that runs native code is the likely cause.
    const suspect = child.inside ?? (knownGpus.some((gpu) => gpu.source === "nvml") ? "NVIDIA" : null);
    if (suspect && (child.count === 0 || failures > 1)) startStandby(suspect);
    if (!standby?.count && (last || !standby)) nextStaleMs = Math.min(nextStaleMs, quietMs);
  }

  function startMain(): void {
    const startedMs = performance.now();
    const earlier = knownGpus;
    const onSnapshot = (snapshot: Snapshot): void => {
      stopStandby();
      if (performance.now() - startedMs > HEALTHY_MS) failures = 0;
      trouble = "does not answer";
      keepXids(earlier, snapshot.gpus);
      knownGpus = snapshot.gpus;
      // Nothing can be late before then, so while readings come on time they are all that wakes this process.
      tickIn(intervalMs + tickMs);
      deliver(snapshot, { count: child.count, provisional: false });
    };
    // The next one starts only when this one is gone, so that samplers which cannot be killed do not pile up.
    const child = startSampler(request, onSnapshot, (how) => {
      if (stopped) return;
      if (main === child) fail(child, how);
      clearTimeout(restart);
      restart = setTimeout(startMain, Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), MAX_BACKOFF_MS));
    });
    main = child;
  }

  function tickIn(ms: number): void {
    clearTimeout(ticker);
    ticker = setTimeout(tick, ms, ms);
  }

  /** Silence is counted in ticks and not by the clock, so time for which this process was suspended does not count. */
  function tick(elapsedMs: number): void {
    tickIn(tickMs);
    quietMs += elapsedMs;
    if (main) {
      main.silentMs += elapsedMs;
      const limitMs =
        main.count > 0 ? intervalMs + KILL_AFTER_MS : failures > 0 ? retryLimitMs() : FIRST_START_LIMIT_MS;
      if (main.silentMs > limitMs) fail(main, "does not answer");
      else if (main.inside && main.silentMs > STANDBY_AFTER_MS) startStandby(main.inside);
    } else if (quietMs > intervalMs + KILL_AFTER_MS + STANDBY_AFTER_MS && knownGpus[0]?.source === "nvml") {
      // The last sampler is stuck in the kernel, where no signal reaches it.
      startStandby("NVIDIA");
    }
    if (quietMs >= nextStaleMs) emitStale();
  }

  /** Early retries are cut short, since a driver that hung once often answers a fresh process. */
  function retryLimitMs(): number {
    return Math.min(KILL_AFTER_MS * failures, START_LIMIT_MS);
  }

  tickIn(tickMs);
  startMain();
  return {
    stop() {
      stopped = true;
      clearTimeout(ticker);
      clearTimeout(restart);
      main?.kill();
      stopStandby();
    },
  };
}
