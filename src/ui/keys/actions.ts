// The keys that change something outside the screen.

import { EXIT } from "../../core/errors.ts";
import type { Order } from "../../core/job.ts";
import type { GpuProcess } from "../../core/reading.ts";
import { deviceToRunOn } from "../devices/model.ts";
import { jobsToStop, runningCommands } from "../jobs/model.ts";
import { processByKey, selectedProcess } from "../processes/model.ts";
import { describeJobs, type Jobs } from "../state/jobs.ts";
import type { State } from "../state/state.ts";
import type { Store } from "../state/store.ts";
import type { Session } from "./session.ts";

/** The queue, when this screen may change it. Otherwise it says why not. */
export function writable({ store, jobs }: Session): Jobs | null {
  const host = store.state.fleet?.current;
  const away = host?.trouble ?? host?.absence;
  if (away) {
    jobs?.store.say(away, "warn");
    return null;
  }
  if (jobs && !store.state.readonly) return jobs;
  store.say(
    jobs ? "--readonly: nothing is started, stopped or signalled." : "A replay never starts a run or sends a signal.",
    "warn",
  );
  return null;
}

/** Resolves once the devices are known, for a key pressed before the first reading. */
function firstReading(store: Store): Promise<void> {
  return new Promise((resolve) => {
    const check = (): void => {
      if (!store.state.snapshot) return;
      unsubscribe();
      resolve();
    };
    const unsubscribe = store.subscribe(check);
    check();
  });
}

export function runChosen(session: Session): void {
  const { store } = session;
  const { chosen, snapshot } = store.state;
  const pointedAt = snapshot && deviceToRunOn(store.state);
  writable(session)?.run(async () => {
    await firstReading(store);
    const device = pointedAt ?? deviceToRunOn(store.state);
    return { ...chosen, devices: [device] };
  });
}

export function askToStop({ store, jobs }: Session, targets: Order[], thenQuit = false): void {
  const tag = targets.length === 1 ? targets[0]?.tag : null;
  const tagged = jobs?.store.state.queue.jobs.flatMap(({ job }) => (tag && job.tag === tag ? job : [])) ?? [];
  store.set({ prompt: { kind: "stop", jobs: targets, tagged: tagged.length > 1 ? tagged : undefined, thenQuit } });
}

/** A command may hold days of work, or a place that it has waited a night for, so it is stopped only after a yes. */
export async function stopOrAsk(session: Session, targets: Order[], thenQuit: boolean, sure = false): Promise<void> {
  const { store, jobs, quit } = session;
  if (!jobs) return;
  const precious = thenQuit ? runningCommands(jobs.store.state.queue) : targets.filter(({ command }) => command);
  if (!sure && precious.length > 0) return askToStop(session, targets, thenQuit);
  await jobs.runs.stop(targets.map(({ id }) => id));
  jobs.store.say(targets.length > 0 ? `Stopping ${describeJobs(targets)}.` : "Nothing is running.");
  if (!thenQuit) return;
  store.set({ queue: { jobs: [], pauseReason: null } });
  quit(EXIT.done);
}

export function stopJob(session: Session): void {
  const jobs = writable(session);
  jobs?.inTurn(() => {
    // A command that was waiting a moment ago may have started.
    jobs.poll();
    return stopOrAsk({ ...session, jobs }, jobsToStop(jobs.store.state), false);
  });
}

export function togglePause(session: Session): void {
  const jobs = writable(session);
  jobs?.inTurn(() => {
    const { store } = jobs;
    const paused = store.state.queue.pauseReason !== null;
    if (paused) jobs.runs.resume();
    else jobs.runs.pause();
    store.say(paused ? "The queue goes on." : "No more jobs will start. One that is running goes on.");
  });
}

export function askToQuit({ store, jobs, quit }: Session): void {
  const decide = (): void =>
    store.state.queue.jobs.length > 0 ? store.set({ prompt: { kind: "quit" } }) : quit(EXIT.done);
  if (jobs && !store.state.readonly) jobs.afterPending(decide);
  else quit(EXIT.done);
}

export function pointedProcess(state: State): GpuProcess | undefined {
  const { page } = state;
  if (page) return page.kind === "process" ? processByKey(state, page.id)?.process : undefined;
  return state.focus === "processes" ? selectedProcess(state)?.process : undefined;
}

export function askToSignal(session: Session, signal: NodeJS.Signals): void {
  const { store, live } = session;
  const target = pointedProcess(store.state);
  if (!target || !writable(session) || !live) return;
  const refusal = live.signalRefusal(target);
  if (refusal) store.say(refusal, "warn");
  else store.set({ prompt: { kind: "signal", target, signal } });
}

export function askToCheck(session: Session): void {
  const { check } = session.store.state;
  if (check === "starting" || check?.status === "running") startCheck(session);
  else if (writable(session)) session.store.set({ prompt: { kind: "check" } });
}

export function startCheck(session: Session): void {
  const jobs = writable(session);
  jobs?.startCheck();
  if (jobs) session.store.set({ page: { kind: "check" }, scroll: 0 });
}
