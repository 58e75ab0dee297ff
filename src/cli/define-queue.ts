import type { Command } from "commander";
import { byDefault, runs } from "./define.ts";

export function addQueue(program: Command): void {
  const load = (): Promise<typeof import("./commands/queue.ts")> => import("./commands/queue.ts");
  const queue = program.command("queue").description("list, stop, pause or wait for queued jobs");
  runs(
    queue.command("list").description("list unfinished jobs (the default)"),
    "queue list --json",
    async () => (await load()).list,
  );
  runs(
    queue.command("stop").description("stop jobs, whether they run or wait").argument("<id...>", "ids, or all"),
    "queue stop all",
    async () => (await load()).stop,
  );
  runs(
    queue.command("pause").description("start no more jobs; the running one goes on"),
    "queue pause",
    async () => (await load()).pause,
  );
  runs(queue.command("resume").description("start jobs again"), "queue resume", async () => (await load()).resume);
  runs(
    queue.command("wait").description("wait until the queue is empty"),
    "queue wait",
    async () => (await load()).wait,
  );
  byDefault(queue, "queue stop all", async () => (await load()).list);
}
