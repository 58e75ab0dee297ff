// The screen's sampler starts before the screen's code has loaded, so that the two start side by side.
import type { Snapshot } from "../core/reading.ts";
import { watchSampler } from "../telemetry/feed.ts";
import type { Settings } from "./settings.ts";

export interface EarlyReadings {
  first: Promise<Snapshot>;
  /** Calls back with the latest so far, and then with each. */
  watch(onSnapshot: (snapshot: Snapshot) => void): void;
}

export function startReadings({ sampler, stateDir }: Settings): EarlyReadings {
  let latest: Snapshot | null = null;
  let listener: (snapshot: Snapshot) => void;
  const first = new Promise<Snapshot>((resolve) => {
    listener = (snapshot) => {
      latest = snapshot;
      resolve(snapshot);
    };
  });
  const feed = watchSampler({ ...sampler, stateDir }, (snapshot) => listener(snapshot));
  process.on("exit", () => feed.stop());
  return {
    first,
    watch(onSnapshot) {
      listener = onSnapshot;
      if (latest) onSnapshot(latest);
    },
  };
}
