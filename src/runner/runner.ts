// Works through the queue while it holds the lock. Benchmarks run one job or group at a time, and commands beside them.
// A full disk or a damaged file must not end the job that is running, so writes are only attempted, and soon made again.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { withMachine } from "../bench/assemble.ts";
import type { Executor, ExecutorContext } from "../bench/executor.ts";
import { benchmarkExecutor } from "../bench/run-group.ts";
import { checkExecutor } from "../check/executor.ts";
import { failedGpuIds, finishedChecks } from "../check/finished.ts";
import { Commands } from "../command/commands.ts";
import { attempt } from "../core/errors.ts";
import type { Job, Order } from "../core/job.ts";
import type { Result, Status } from "../core/result.ts";
import { hasWork, QueueClient } from "../queue/client.ts";
import { bareResult, finish, finishWithRetry, STOPPED } from "../queue/finish.ts";
import { FreeWatch } from "../queue/free-watch.ts";
import { type Lock, lockState, successorHome } from "../queue/lock.ts";
import type { Queue, QueueView } from "../queue/queue.ts";
import { stepHasEnded } from "../queue/slurm-queues.ts";
import type { Recorder } from "../record/recorder.ts";
import { ResultStore } from "../results/store.ts";
import { Leases } from "../system/leases.ts";
import { programPath } from "../system/programs.ts";
import { MachineWatch } from "../telemetry/machine-watch.ts";
import { withAlongside } from "../text/command.ts";
import { namesAmong } from "../text/command-name.ts";
import { checkEnded, jobEnded } from "../text/work-events.ts";
import { Neighbours } from "./neighbours.ts";
import { watchQueue } from "./queue-watch.ts";
import { type Schedule, schedule } from "./schedule.ts";
import { Watchdog } from "./watchdog.ts";

/** Finished commands that later ones are told apart from. */
const REMEMBERED_COMMANDS = 50;
/** A check that could not be concluded, as on a full disk, is tried again this often. */
const BETWEEN_MS = 5000;

export class Runner {
  /** It has left its commands to a successor. */
  madeWay = false;
  private readonly queue: Queue;
  private readonly recorder: Recorder;
  private readonly view: () => QueueView;
  private readonly checks: ReturnType<typeof finishedChecks>;
  private readonly machine: MachineWatch;
  private readonly freeWatch = new FreeWatch();
  private readonly neighbours: Neighbours;
  private readonly commands: Commands;
  private readonly executors: Record<Exclude<Job["kind"], "command">, Executor>;
  private readonly statuses = new Map<string, Status>();
  private finishedCommands: Order[] = [];
  private names: { view: QueueView; of: ReturnType<typeof namesAmong> } | undefined;
  /** The benchmarks that run, the commands that have run beside them, and the check that was begun last. */
  private current: { group: Job[]; alongside: Map<string, Job>; checkId?: string } = {
    group: [],
    alongside: new Map(),
  };
  private told = new Map<string, string>();
  private untidy = true;
  private retiring = false;
  private wake = (): void => {};

  constructor(queue: Queue, recorder: Recorder) {
    this.queue = queue;
    this.recorder = recorder;
    this.view = watchQueue(queue);
    this.checks = finishedChecks(queue.stateDir);
    this.machine = new MachineWatch(queue.stateDir, join(queue.home, "settled"));
    this.machine.listeners.add((snapshot) => {
      this.freeWatch.add(snapshot);
      recorder.add(snapshot);
    });
    const leases = new Leases(queue.home);
    this.neighbours = new Neighbours(leases);
    this.executors = {
      benchmark: benchmarkExecutor,
      check: checkExecutor({ onVerdict: (report) => recorder.note(checkEnded(report)) }),
    };
    this.commands = new Commands({
      ...{ queue, leases, machine: this.machine },
      note: (event) => recorder.note(event),
      finish: (result) => this.store(result),
      named: (job) => this.named(job),
      changed: ({ devices }) => {
        if (devices.length > 0) this.neighbours.served();
        this.untidy = true;
        this.wake();
      },
    });
  }

  private named<T extends Order>(order: T, view = this.view()): T {
    if (!order.command) return order;
    if (this.names?.view !== view)
      this.names = { view, of: namesAmong([...this.finishedCommands, ...view.jobs.map(({ job }) => job)]) };
    return this.names.of(order);
  }

  private ended(result: Result): void {
    this.untidy = true;
    const { id, kind, workload, tag, command } = result;
    if (command)
      this.finishedCommands = [
        ...this.finishedCommands.slice(-REMEMBERED_COMMANDS),
        { id, kind, workload, tag, command } as Order,
      ];
  }

  private async store(bare: Result): Promise<void> {
    const alongside = bare.command || !bare.startedAt ? [] : [...this.current.alongside.values()];
    // A chain of skipped jobs is named from one look at the queue.
    const named = this.named(bare, bare.startedAt ? undefined : this.names?.view);
    const result = withAlongside(withMachine(named, this.machine.latest), alongside);
    await finishWithRetry(this.queue, result);
    this.ended(result);
    // A check has one event for all its jobs.
    if (!result.checkId) this.recorder.note(jobEnded(result));
  }

  /** Also ends the waiting jobs among them, so that those need not wait their turn to be stopped. */
  private stopping(): Set<string> {
    const { queue } = this;
    // Nobody could read or stop a job whose state directory is gone.
    if (!existsSync(queue.stateDir)) process.exit(1);
    // Without cgroups, Slurm loses track of a detached process, which would go on in another job's allocation.
    if (stepHasEnded(queue)) queue.askToStop(this.view().jobs.map(({ job }) => job.id));
    const view = this.view();
    for (const { status, job } of view.stopping.size > 0 ? view.jobs : []) {
      if (status !== "waiting" || !view.stopping.has(job.id)) continue;
      const result = withMachine(bareResult(this.named(job, view), "stopped", STOPPED), this.machine.latest);
      attempt(() => finish(queue, result));
      this.ended(result);
    }
    return view.stopping;
  }

  private statusOf(id: string): Status | null {
    const status = this.statuses.get(id) ?? attempt(() => new ResultStore(this.queue.stateDir).read(id)?.status);
    if (status) this.statuses.set(id, status);
    return status ?? null;
  }

  /** Also tells each waiting job what holds it, and other queues which GPUs this one waits for. */
  private plan(): Schedule {
    const { freeWatch, neighbours, current } = this;
    const { jobs, stopping } = this.view();
    const holders = this.commands.holders();
    const followed = new Set(holders.map(({ job }) => job.id));
    const unfollowed = jobs.flatMap(({ status, job }) =>
      status === "running" && job.command && !followed.has(job.id) ? job : [],
    );
    const runningCommands = [...holders.flatMap(({ job, ended }) => (ended ? [] : job)), ...unfollowed];
    for (const job of current.group.length > 0 ? runningCommands : []) current.alongside.set(job.id, job);
    const running = [...holders.map(({ job }) => job), ...unfollowed, ...current.group];
    const waiting = jobs.flatMap((entry) =>
      entry.status === "waiting" &&
      !entry.paused &&
      !stopping.has(entry.job.id) &&
      !followed.has(entry.job.id) &&
      !this.retiring
        ? entry.job
        : [],
    );
    if (waiting.length > 0) neighbours.look();
    freeWatch.noteQueued([
      ...running.flatMap(({ devices }) => devices.map(({ id }) => id)),
      ...(waiting.length > 0 ? neighbours.heldIds() : []),
    ]);
    const failed = waiting.some((job) => job.command) ? attempt(() => failedGpuIds(this.checks())) : undefined;
    let unfinished: Set<string> | undefined;
    const planned = schedule({
      ...{ waiting, running, checkId: current.checkId },
      ended: new Set(holders.flatMap(({ job, ended }) => (ended ? job.id : []))),
      availability: (id) => freeWatch.of(id),
      otherQueue: (device) => neighbours.obstacle(device),
      roomBeside: (id, sharers) => freeWatch.roomBeside(id, sharers),
      failedCheck: (id) => failed?.has(id) ?? false,
      statusOf: (id) => {
        unfinished ??= new Set(jobs.map(({ job }) => job.id));
        return unfinished.has(id) ? "unfinished" : this.statusOf(id);
      },
    });
    neighbours.waitFor(planned.awaited);
    const { heldBy } = planned;
    if (heldBy.size !== this.told.size || [...heldBy].some(([id, why]) => this.told.get(id) !== why))
      attempt(() => {
        this.queue.markHeld(heldBy);
        this.told = heldBy;
      });
    return planned;
  }

  private async between(next: readonly Job[]): Promise<void> {
    // A check keeps its GPUs from other queues between its stages.
    if (!next[0]?.checkId || next[0].checkId !== this.current.checkId) this.neighbours.hold([]);
    for (const executor of Object.values(this.executors))
      await executor.between?.(next, this.queue.stateDir, this.machine);
  }

  private holderOf(gpuId: string): string | undefined {
    const commands = [...this.commands.holders(), ...this.view().jobs.filter(({ status }) => status === "running")];
    const job = commands.find(
      ({ job: { command, devices } }) => command && devices.some(({ id, cardId }) => (cardId ?? id) === gpuId),
    )?.job;
    if (job) return `the queued command ${job.name ?? job.workload} (${job.id}) has it`;
    this.neighbours.look();
    return this.neighbours.holderOf({ id: gpuId }) ?? undefined;
  }

  private executorContext(): ExecutorContext {
    const { queue, machine } = this;
    return {
      ...{ stateDir: queue.stateDir, machine },
      stopping: () => this.stopping(),
      whenStopped: (id, end) => queue.watchStops(() => this.stopping().has(id) && end()),
      holderOf: (gpuId) => this.holderOf(gpuId),
      markStarted: (id) => queue.markStarted(id),
      finish: (result) => this.store(result),
      report: (id, progress) => attempt(() => queue.report(id, progress)),
    };
  }

  /** Resolves to whether one ran. */
  private async runNextGroup(next: readonly Job[]): Promise<boolean> {
    await this.between(next);
    // That may have taken a while, in which someone may have stopped or paused these.
    const { group } = next[0] ? this.plan() : { group: [] };
    const [first] = group;
    if (!first || first.kind === "command") return false;
    const { checkId, kind } = first;
    const jobs = checkId ? this.view().jobs.flatMap(({ job }) => (job.checkId === checkId ? job : [])) : group;
    const gpus = jobs.flatMap(({ devices, skipReason }) =>
      skipReason === null ? devices.filter((device) => device.kind === "gpu") : [],
    );
    if (!this.neighbours.hold(gpus) && !checkId) {
      this.neighbours.hold([]);
      return false;
    }
    this.current = { group, alongside: new Map(), checkId };
    for (const { job, ended } of this.commands.holders()) if (!ended) this.current.alongside.set(job.id, job);
    await this.executors[kind].run(group, this.executorContext());
    this.freeWatch.noteQueued(group.flatMap(({ devices }) => devices.map(({ id }) => id)));
    this.current.group = [];
    if (!checkId) this.neighbours.hold([]);
    return true;
  }

  /** This runner's code and that of the processes it would start no longer match. The next runner is the new one. */
  private retire(lock: Lock): void {
    const waiting = this.view().jobs.flatMap(({ status, job }) => (status === "waiting" ? job.id : []));
    if (waiting.length > 0) this.queue.pause("gpubench-tui was replaced or removed while they waited", waiting);
    lock.retire();
    this.retiring = true;
  }

  /** Resolves when there is nothing more to do, or another runner waits to do it. */
  async work(lock: Lock, wasReplaced: () => boolean): Promise<void> {
    const { queue, commands } = this;
    const [watchdog, client] = [new Watchdog(queue.stateDir), new QueueClient(queue.stateDir)];
    const unwatch = queue.watchChanges(() => this.wake());
    let turn: Promise<unknown> | null = null;
    let betweenDueMs = 0;
    attempt(() => commands.tend(this.view()));
    while (turn || commands.busy || (!this.retiring && hasWork(this.view()))) {
      const woken = new Promise<void>((resolve) => {
        this.wake = resolve;
      });
      this.stopping();
      attempt(() => commands.tend(this.view()));
      if (!this.retiring && wasReplaced()) attempt(() => this.retire(lock));
      const hasSuccessor = lockState(successorHome(queue.home)) === "held";
      if (this.retiring && !hasSuccessor && existsSync(programPath("runner"))) attempt(() => client.look());
      const planned = this.plan();
      const inCheck = planned.group[0]?.checkId !== undefined && planned.group[0].checkId === this.current.checkId;
      this.madeWay = hasSuccessor && !turn && !inCheck;
      if (this.madeWay) break;
      for (const job of planned.commands) await commands.start(job, hasSuccessor);
      watchdog.set(commands.busy);
      attempt(() => this.machine.setSlow(commands.settled && !planned.group[0] && !this.current.group[0]));
      if (this.untidy) betweenDueMs = 0;
      if (this.untidy) this.untidy = !attempt(() => queue.removeFinished() ?? true);
      if (!turn && (planned.group[0] || performance.now() > betweenDueMs)) {
        betweenDueMs = performance.now() + BETWEEN_MS;
        turn = this.runNextGroup(planned.group).then((ran) => {
          turn = null;
          if (ran || !hasWork(this.view())) this.wake();
        });
      }
      await woken;
    }
    unwatch();
    attempt(() => this.machine.setSlow(false));
    commands.leave();
    this.neighbours.waitFor([]);
    attempt(() => queue.markHeld(new Map()));
    attempt(() => queue.removeFinished());
    await this.between([]);
    watchdog.set(false);
  }

  close(): void {
    this.machine.stop();
  }
}
