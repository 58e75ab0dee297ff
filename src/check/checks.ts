import type { MachineView } from "../bench/place/place.ts";
import type { CheckRequest, CheckState, RunningCheck } from "../core/check.ts";
import type { QueueState } from "../core/job.ts";
import { readonlyRefusal } from "../core/readonly.ts";
import type { QueueClient } from "../queue/client.ts";
import { lockState } from "../queue/lock.ts";
import { Queue } from "../queue/queue.ts";
import { usingStateDir } from "../system/state-dir.ts";
import { readFaultRecord } from "../telemetry/faults/record.ts";
import { allEnded, conclude } from "./conclude.ts";
import type { OpenCheck } from "./open-check.ts";
import { openCheck } from "./request.ts";
import { doctorWarnings } from "./rules/doctor.ts";
import { readRules } from "./rules/settings-file.ts";
import { jobsOfCheck } from "./stages/jobs.ts";
import { STAGES } from "./stages/list.ts";
import { CheckStore } from "./store.ts";

function progressOf(check: OpenCheck, queue: QueueState): RunningCheck {
  const left = check.jobs.flatMap((job) => {
    const entry = queue.jobs.find((each) => each.job.id === job.id);
    return entry ? { ...job, entry, done: entry.status === "running" ? (entry.progress?.fraction ?? 0) : 0 } : [];
  });
  const total = (jobs: { seconds: number; done?: number }[]): number =>
    jobs.reduce((sum, { seconds, done = 0 }) => sum + seconds * (1 - done), 0);
  const [next] = left;
  let activity: string = next ? STAGES[next.stage].activity : "judging";
  if (next?.entry.status === "waiting" && next.entry.paused) activity = "the queue is paused";
  else if (next && queue.jobs.some(({ status, job }) => status === "running" && job.checkId !== check.id))
    activity = "waiting in the queue";
  const { id, startedAt, quick } = check;
  const fraction = 1 - total(left) / total(check.jobs);
  return { status: "running", id, startedAt, quick, jobIds: left.map((job) => job.id), activity, fraction };
}

/** Checks as the TUI or a command uses them. The runner does the work and gives the verdict, so a hang-up loses nothing. */
export class Checks {
  private readonly stateDir: string;
  private readonly client: QueueClient;
  private readonly store: CheckStore;
  private readonly readonly: boolean;
  private finished: CheckState | null = null;

  constructor(stateDir: string, client: QueueClient, { readonly = false } = {}) {
    this.stateDir = stateDir;
    this.client = client;
    this.store = new CheckStore(stateDir);
    this.readonly = readonly;
  }

  /** Resolves to its id once it is queued. With no GPU to load, it has finished by then. */
  async start(request: CheckRequest, view: MachineView, sysroot = "/"): Promise<string> {
    if (this.readonly) throw readonlyRefusal("starting a check");
    const rules = readRules(request.rulesPath);
    const baseline = usingStateDir(this.stateDir, () => this.store.baseline());
    const recordBefore = readFaultRecord(sysroot, view.snapshot.gpus);
    const check = { ...openCheck(request, rules, view.snapshot, view.env), baseline, recordBefore, sysroot };
    const [jobs, doctor] = await Promise.all([
      jobsOfCheck(check, request.durationSeconds, view),
      doctorWarnings(check, view.env),
    ]);
    check.doctor = doctor;
    usingStateDir(this.stateDir, () =>
      jobs.length === 0 ? conclude(check, this.stateDir, check.before) : this.store.saveOpen(check),
    );
    try {
      if (jobs.length > 0) this.client.submit(jobs);
    } catch (error) {
      this.store.dropOpen(check.id);
      throw error;
    }
    return check.id;
  }

  /** Oldest first. */
  ids(): string[] {
    return usingStateDir(this.stateDir, () => this.store.ids());
  }

  /** Null when there has been none. It is cheap enough to call on every tick. */
  latest(): CheckState | null {
    const id = this.ids().at(-1);
    return id === undefined ? null : this.read(id);
  }

  read(id: string): CheckState | null {
    if (this.finished?.id === id) return this.finished;
    // The open check first: it goes only after the report is there.
    const check = this.store.open(id);
    let report = this.store.report(id);
    if (check && !report) {
      const ours = this.client.look();
      const its = new Queue(this.stateDir, check.allotment ?? null);
      const queue = its.home === new Queue(this.stateDir).home ? ours : its.read();
      if (!allEnded(check, this.stateDir, queue) || lockState(its.home) === "held") return progressOf(check, queue);
      // Unless the runner has just given the verdict, it died before it could, and its last readings with it.
      report = this.store.report(id) ?? conclude(check, this.stateDir, null, { save: !this.readonly });
    }
    this.finished = report && { status: "finished", id, report };
    return this.finished;
  }
}
