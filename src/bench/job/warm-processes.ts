import type { Job } from "../../core/job.ts";
import { JobChild } from "./job-child.ts";

const keyOf = ({ engine, devices }: Job): string => [engine, ...devices.map(({ id }) => id)].join(" ");

/** Processes that wait, with their engine open, for another job on the same devices. Starting CUDA takes seconds. */
export class WarmProcesses {
  private waiting: { job: Job; child: JobChild; holdsNothing?: true }[] = [];

  keep(job: Job, child: JobChild): void {
    this.waiting.push({ job, child });
  }

  /** Starts the driver for a later job, while others run. */
  expect(job: Job): void {
    const child = new JobChild(job.env);
    child.send({ type: "expect", job });
    this.waiting.push({ job, child, holdsNothing: true });
  }

  take(job: Job): JobChild | undefined {
    const found = this.waiting.find((each) => keyOf(each.job) === keyOf(job) && each.child.alive);
    this.waiting = this.waiting.filter((each) => each !== found);
    return found?.child;
  }

  /** Ends those that hold a device of these jobs and cannot run them. With no jobs, ends all. */
  async release(jobs: readonly Job[] = []): Promise<void> {
    const shares = (a: Job, b: Job): boolean => a.devices.some(({ id }) => b.devices.some((other) => other.id === id));
    const ending = this.waiting.filter(
      (each) =>
        jobs.length === 0 ||
        (!each.holdsNothing && jobs.some((job) => shares(job, each.job) && keyOf(job) !== keyOf(each.job))),
    );
    this.waiting = this.waiting.filter((each) => !ending.includes(each));
    await Promise.all(ending.map(({ child }) => child.kill()));
  }
}
