import type { Queue, QueueView } from "../queue/queue.ts";

/** Two changes within one tick of the file system's clock have one time, and the coarsest tick is a second. */
const TICK_MS = 1100;

/** The queue as the runner sees it. A long one is read again only when it has changed. */
export function watchQueue(queue: Queue): () => QueueView {
  let last: { stamp: number; seenMs: number; view: QueueView; settled: boolean } | undefined;
  return () => {
    const stamp = queue.stamp();
    if (last?.stamp === stamp && last.settled) return last.view;
    const seenMs = last?.stamp === stamp ? last.seenMs : performance.now();
    last = { stamp, seenMs, settled: performance.now() - seenMs > TICK_MS, view: queue.read() };
    return last.view;
  };
}
