// Follows one run of a command from the runner. The command needs none of this to go on, and any runner can take it over.
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { MachineEvent } from "../core/event.ts";
import type { CommandJob, Progress } from "../core/job.ts";
import { withInstances } from "../core/mig.ts";
import type { Gpu, Snapshot } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import { joined, plural } from "../core/strings.ts";
import { formatSeconds } from "../core/units.ts";
import type { Answer } from "../core/why.ts";
import { holdsGpuOpen } from "../profile/reach.ts";
import type { TreeProcess } from "../profile/tree.ts";
import type { Queue } from "../queue/queue.ts";
import { CommandLog } from "../results/command-log.ts";
import { watchFolder } from "../system/folder-watch.ts";
import type { MachineWatch } from "../telemetry/machine-watch.ts";
import { jobInTrouble, jobOnOtherGpu, jobOverMemory } from "../text/work-events.ts";
import { JobFollower } from "../why/job-follower.ts";
import { environmentOf } from "../why/processes.ts";
import { killAfterGrace, terminate } from "./ending.ts";
import { secretsOf, without } from "./known-secrets.ts";
import { CommandProcesses, type KnownProcess, lives } from "./processes.ts";
import { type Cut, commandResult, type Ending, knownCause, verdictOf, withFindings } from "./result.ts";
import { RunFolder } from "./run-folder.ts";
import { CommandWatch, type SavedCommandWatch } from "./watch.ts";

/** Between looks at its processes: until it has started, during its first steps, so that a short run has step times, while it is young, later, and once it has settled. */
const LOOK_MS = { starting: 50, firstSteps: 100, young: 500, later: 2000, settled: 5000 };
const FIRST_STEPS_MS = 3000;
const YOUNG_MS = 10_000;
const SETTLED_MS = 60_000;
/** A crash loses the readings of at most this share of the run, or of ten minutes. */
const SAVE = { share: 0.2, leastMs: 2000, mostMs: 600_000 };
/** For the keeper to say how it ended, and for the last of its output. */
const SETTLE_MS = 1000;
const DRAIN_MS = 5000;
const POLL_MS = 10;
/** A job that ends this soon after it was last seen stuck, as by NCCL's watchdog, ended of that. */
const STUCK_TO_THE_END_MS = 120_000;

export interface CommandContext {
  queue: Queue;
  machine: MachineWatch;
  /** Records an event, and runs the hook. */
  note(event: MachineEvent): void;
}

export class RunningCommand {
  readonly job: CommandJob;
  readonly folder: RunFolder;
  readonly log: CommandLog;
  readonly processes: CommandProcesses;
  readonly watch: CommandWatch;
  private readonly context: CommandContext;
  private readonly progress: Progress;
  private readonly startedAtMs: number;
  private cut: (Cut & { signalledAtMs?: number }) | undefined;
  private readonly follower: JobFollower;
  private lastStuck: { answer: Answer; atMs: number } | undefined;
  private savedAtMs = 0;
  private firstStepAtMs: number | undefined;
  /** From its arguments and its variables. They are kept out of what is quoted from its output. */
  secrets: string[] = [];
  private wake = (): void => {};

  /** With `before`, it has just been started. Without, it is taken over from an earlier runner. */
  constructor(job: CommandJob, progress: Progress, context: CommandContext, before?: Snapshot | null) {
    this.job = job;
    this.context = context;
    this.progress = progress;
    this.startedAtMs = Date.parse(progress.startedAt);
    this.folder = new RunFolder(join(context.queue.runsFolder, job.id));
    this.log = new CommandLog(context.queue.stateDir, job.id);
    this.processes = new CommandProcesses(progress.owners?.[0] as KnownProcess);
    this.cut = this.folder.read("cut");
    const from = before === undefined ? { saved: this.folder.read<SavedCommandWatch>("watch") } : { before };
    this.watch = new CommandWatch(job, this.startedAtMs, from);
    const { cwd, attempts, stopIfStuckSeconds } = job.command;
    this.follower = new JobFollower(
      {
        startedAtMs: this.startedAtMs,
        cwd: cwd ?? "/",
        log: this.log,
        logOffset: attempts.at(-1)?.logEndOffset ?? 0,
        stopIfStuckSeconds,
        readTree: () => this.processes.look(),
        cards: () => this.cards(),
      },
      progress,
    );
  }

  /** The latest readings of the cards that it was given or seen on. */
  private cards(): Gpu[] {
    const ids = this.watch.devices.map(({ watch: { device } }) => device.cardId ?? device.id);
    return this.context.machine.latest?.gpus.filter(({ id }) => ids.includes(id)) ?? [];
  }

  private tellOf(answer: Answer | undefined): void {
    if (answer && answer.cause !== this.progress.answer?.cause) this.context.note(jobInTrouble(this.job, answer));
  }

  private followOutput(): void {
    const findings = without(this.secrets, this.follower.look(this.processes.alive));
    if (findings?.output?.step != null) this.firstStepAtMs ??= Date.now();
    if (findings) {
      this.tellOf(findings.answer);
      this.publish({ answer: undefined, ...findings });
    }
    const { answer, isOverdue } = this.follower.stuck;
    if (answer) this.lastStuck = { answer, atMs: Date.now() };
    if (answer && isOverdue)
      this.cut ??= { status: "failed", reason: `${answer.message} --stop-if-stuck ended it.`, problem: "stuck" };
  }

  /** Ends it, unless it has ended or is being ended already. */
  stop(why: Cut): void {
    if (this.cut) return;
    this.cut = why;
    this.wake();
  }

  /** Tells the screen and `queue` of a change. */
  publish(change: Partial<Progress>): void {
    this.folder.note("progress", Object.assign(this.progress, change));
  }

  save(): void {
    this.savedAtMs = Date.now();
    this.folder.note("watch", this.watch.save());
  }

  /** Its processes that the driver lists on a GPU, or where the driver's PIDs are not ours, that have one open. */
  onGpus(): TreeProcess[] {
    const { latest } = this.context.machine;
    const gpus = latest ? withInstances(latest).gpus : [];
    const listed = gpus.flatMap((gpu) => this.watch.ownOn(gpu).map(({ pid }) => pid));
    const unnamed = gpus.some(({ processes }) => !processes || processes.some(({ foreign }) => foreign));
    return this.processes.look().alive.filter((each) => listed.includes(each.pid) || (unnamed && holdsGpuOpen([each])));
  }

  /** Resolves to how many there were. */
  async endProcesses(some: readonly TreeProcess[]): Promise<number> {
    terminate(some);
    const left = (): TreeProcess[] =>
      this.processes.look().alive.filter(({ pid }) => some.some((each) => each.pid === pid));
    await killAfterGrace(left, 1000 * this.job.command.graceSeconds);
    return some.length;
  }

  private readonly onReading = (snapshot: Snapshot): void => {
    for (const misuse of this.watch.add(snapshot)) {
      const { job } = this;
      this.context.note(
        misuse.kind === "other-gpu"
          ? jobOnOtherGpu(job, misuse.device)
          : jobOverMemory(job, misuse.device, misuse.bytes),
      );
      this.save();
    }
  };

  private look(): void {
    const launched = this.processes.main ? undefined : this.folder.launched();
    if (launched) {
      this.processes.main = launched;
      if (this.secrets.length === 0) this.secrets = secretsOf(this.job.command.argv, environmentOf(launched.pid));
      this.publish({ phase: this.progress.phase === "stopping" ? "stopping" : "running", pid: launched.pid });
    }
    this.watch.addTree(this.processes.look());
    this.followOutput();
    const ageMs = Date.now() - this.startedAtMs;
    if (Date.now() - this.savedAtMs > Math.min(SAVE.mostMs, Math.max(SAVE.leastMs, SAVE.share * ageMs))) this.save();
  }

  get settled(): boolean {
    return Date.now() - this.startedAtMs > SETTLED_MS;
  }

  /** All commands wake together, on the clock's own grid. */
  private rest(): Promise<void> {
    const ageMs = Date.now() - this.startedAtMs;
    const earlyMs = this.processes.alive.length > 0 ? LOOK_MS.young : LOOK_MS.starting;
    const usualMs = this.settled ? LOOK_MS.settled : ageMs > YOUNG_MS ? LOOK_MS.later : earlyMs;
    const everyMs = Date.now() - (this.firstStepAtMs ?? 0) < FIRST_STEPS_MS ? LOOK_MS.firstSteps : usualMs;
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, Math.min(everyMs - (Date.now() % everyMs), Math.max(POLL_MS, this.msLeft())));
      this.wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  private msLeft(): number {
    return this.startedAtMs + 1000 * (this.job.options.timeoutSeconds ?? Number.POSITIVE_INFINITY) - Date.now();
  }

  private async until(holds: () => boolean, timeoutMs: number): Promise<void> {
    const deadlineMs = performance.now() + timeoutMs;
    while (!holds() && performance.now() < deadlineMs) await delay(POLL_MS);
  }

  private async hasEnded(): Promise<boolean> {
    const exit = this.folder.exit();
    if (exit && exit.exitCode !== null) return true;
    if ((!exit && this.processes.keeperLives) || lives(this.processes.main)) return false;
    // Part of the keeper was killed. The rest of it may yet start the command, or say how it ended.
    await this.until(() => (this.folder.exit()?.exitCode ?? null) !== null, SETTLE_MS);
    return !lives(this.folder.launched());
  }

  private async endAll(cut: NonNullable<RunningCommand["cut"]>): Promise<void> {
    const { graceSeconds } = this.job.command;
    this.publish({ phase: "stopping" });
    if (cut.signalledAtMs === undefined) {
      cut.signalledAtMs = Date.now();
      this.folder.note("cut", cut);
      terminate(this.processes.look().alive);
    }
    const killed = await killAfterGrace(
      () => this.processes.look().alive,
      cut.signalledAtMs + 1000 * graceSeconds - Date.now(),
    );
    const then = killed && `It was killed, as it had not ended ${formatSeconds(graceSeconds)} after SIGTERM.`;
    cut.reason = joined([cut.reason, then], " ");
    await this.until(() => this.folder.exit() !== undefined, SETTLE_MS);
  }

  private async untilEnded(): Promise<void> {
    for (this.look(); !(await this.hasEnded()); this.look()) {
      const reason = `It ran past its --timeout of ${formatSeconds(this.job.options.timeoutSeconds)}.`;
      if (this.msLeft() <= 0) this.cut ??= { status: "failed", reason, problem: "deadline" };
      // Until its launcher has become the command, there is nothing to signal.
      if (this.cut && this.processes.alive.length > 0) break;
      await this.rest();
    }
    if (this.cut?.signalledAtMs === undefined && this.folder.exit()?.exitCode != null) this.cut = undefined;
    if (this.cut) await this.endAll(this.cut);
  }

  /** Resolves once the command itself has ended. What it left behind may go on. */
  async result(): Promise<Result> {
    const { job, folder, processes, context } = this;
    context.machine.listeners.add(this.onReading);
    const unwatch = watchFolder(folder.path, /^exit$/, SAVE.mostMs, () => this.wake());
    await this.untilEnded().finally(() => {
      unwatch();
      context.machine.listeners.delete(this.onReading);
    });
    const { signalledAtMs: _, ...cut } = this.cut ?? {};
    const [launched, exit] = [folder.launched(), folder.exit()];
    const ending: Ending = {
      startedAt: this.progress.startedAt,
      launched,
      exit,
      cut: this.cut && (cut as Cut),
      warnings: [],
    };
    const stopped = verdictOf(job, ending).status === "ok" ? 0 : await this.endProcesses(this.onGpus());
    await this.until(
      () => folder.has("drained"),
      processes.look().alive.length > 0 || !processes.keeperLives ? SETTLE_MS : DRAIN_MS,
    );
    const left = processes.look().alive.length;
    const warnings = [
      stopped > 0 && `It left ${plural(stopped, "process", "processes")} holding a GPU, which had to be stopped.`,
      left > 0 && `It left ${plural(left, "process", "processes")} running. This result does not say how they end.`,
      folder.has("lost") && "Some of its output could not be written. Was the disk full?",
    ];
    ending.warnings = warnings.flatMap((each) => each || []);
    this.log.giveToOwner();
    const result = commandResult(job, ending, this.watch);
    const { answer: stuck = null, atMs = 0 } = this.lastStuck ?? {};
    const concluded = await this.follower.conclude({
      atMs: Date.parse(result.finishedAt),
      pid: launched?.pid ?? null,
      exitCode: exit?.exitCode ?? null,
      signal: exit?.signal ?? null,
      known: knownCause(result, ending),
      gpus: context.machine.latest?.gpus ?? [],
      samples: this.watch.samples(0).gpus,
      stuck: this.cut?.problem === "stuck" || Date.now() - atMs < STUCK_TO_THE_END_MS ? stuck : null,
    });
    const found = without(this.secrets, concluded);
    if (found.answer?.cause === "nan-loss") this.tellOf(found.answer);
    return withFindings(result, ending, found);
  }
}
