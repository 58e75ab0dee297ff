import { expect, test } from "vitest";
import { pausedLine, progressOf } from "../../src/cli/job-progress.ts";
import { jobSchema, type QueuedJob } from "../../src/core/job.ts";
import type { QueueView } from "../../src/queue/queue.ts";
import { madeUp } from "../support/stored.ts";

const job = (id: string) => jobSchema.parse({ ...madeUp(1), id });
const jobs: QueuedJob[] = [
  { status: "running", job: job("a"), progress: null },
  { status: "waiting", job: job("b"), paused: true },
  { status: "waiting", job: job("c"), paused: false },
];
const view = (pausedByCrash: boolean) => ({ jobs, pauseReason: "the runner died", pausedByCrash }) as QueueView;

test("jobs that a crash holds are not waited for, even while later ones run", () => {
  expect(progressOf(view(true), ["done", "b"])).toMatchObject({ left: ["b"], crash: "the runner died" });
  expect(progressOf(view(true), ["b", "c"]).crash).toBeNull();
  expect(progressOf(view(true), ["done"])).toEqual({ left: [], doing: null, crash: null });
  expect(progressOf(view(false), ["b"])).toMatchObject({ doing: { key: "paused" }, crash: null });
});

test("a job's place counts the finished ones of its command, and no paused one is ahead of it", () => {
  expect(progressOf(view(true), ["done", "a"]).doing?.text).toMatch(/^\[2\/2\] matmul/);
  expect(progressOf(view(true), ["c"]).doing?.text).toBe("Waiting behind 1 other job");
});

test("the advice for another host's queue names that host", () => {
  expect(pausedLine("It is paused", "why", "node1")).toContain("`gpubench-tui queue resume --host node1`");
});
