// The detached process that works through the queue, and ends when there is nothing to do.
import { setTimeout as delay } from "node:timers/promises";
import { hasWork } from "../queue/client.ts";
import { recover } from "../queue/finish.ts";
import { type Lock, successorHome, takeLock } from "../queue/lock.ts";
import { Queue } from "../queue/queue.ts";
import { Recorder } from "../record/recorder.ts";
import { watchBuild } from "../system/programs.ts";
import { Runner } from "./runner.ts";

const TAKE_OVER_POLL_MS = 200;

const queue = new Queue(process.argv[2] as string);
const wasReplaced = watchBuild();

/** The runner that holds the lock sees that one waits for it, and makes way once no benchmark runs. */
async function takeOver(): Promise<Lock | null> {
  const place = takeLock(successorHome(queue.home));
  let lock: Lock | null = null;
  while (place && !lock && !wasReplaced() && queue.read().jobs.length > 0) {
    lock = takeLock(queue.home);
    if (!lock) await delay(TAKE_OVER_POLL_MS);
  }
  place?.release();
  return lock;
}

async function main(): Promise<void> {
  let lock = process.argv[3] === "--take-over" ? await takeOver() : takeLock(queue.home);
  if (!lock) process.exit(0);
  const recorder = new Recorder({ stateDir: queue.stateDir, role: "runner", sampler: { intervalMs: 500 } });
  const runner = new Runner(queue, recorder);
  while (lock) {
    recover(queue, lock.afterCrash);
    await runner.work(lock, wasReplaced);
    lock.release();
    // Someone who queued a job just as we finished saw the lock held and started no runner.
    const goesOn = !runner.madeWay && !wasReplaced() && hasWork(queue.read());
    lock = goesOn ? takeLock(queue.home) : null;
  }
  runner.close();
  await recorder.close();
  process.exit(0);
}

void main();
