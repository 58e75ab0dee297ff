import { type Command, Option } from "commander";
import { GRACE_SECONDS } from "../core/command.ts";
import { duration, jobIds, label, list, repeated, size, sweep, tag, wholeNumber } from "../core/option-values.ts";
import { byDefault, runs } from "./define.ts";

const BY_TAG = ["--tag <name>", "the jobs with this tag; may repeat", repeated] as const;

export function addQueue(program: Command): void {
  const load = (): Promise<typeof import("./commands/queue.ts")> => import("./commands/queue.ts");
  const queue = program
    .command("queue")
    .description("queue your own command; list, stop, move, pause or wait for jobs");
  runs(
    queue
      .command("add")
      .description("run a command once GPUs are free, in this folder and environment")
      .usage("[options] -- <command...>")
      .argument("<command...>", "the program and its arguments, after --")
      .option("--gpus <n>", "how many it needs (default: 1 where there is any)", wholeNumber("--gpus", 0, 1024))
      .option("--device <list>", "these GPUs, by index or UUID", list("--device"))
      .option("--gpu-memory <size>", "share GPUs with other jobs that give this, as in 20GiB", size("--gpu-memory"))
      .option("--after <id>", "only once that job has succeeded; may repeat", jobIds)
      .option("--name <name>", "what lists call it (default: the arguments in which it differs)", label("--name"))
      .option("--tag <name>", "a label, for history and compare", tag)
      .option("--sweep <NAME=A,B>", "a job for each value, as {NAME} and $NAME; may repeat. \\, is a comma", sweep)
      .option("--repeat <n>", "so many runs of each, for compare", wholeNumber("--repeat", 1, 1000))
      .option("--retry <n>", "up to so many more attempts, after a cause that may pass", wholeNumber("--retry", 0, 100))
      .option(
        "--stop-if-stuck <time>",
        "stop it once it has been stuck this long",
        duration("--stop-if-stuck", "1s", "8760h"),
      )
      .option("--timeout <time>", "stop it after this long (default: never)", duration("--timeout", "100ms", "8760h"))
      .option(
        "--grace <time>",
        `from SIGTERM to SIGKILL when it is stopped (default: ${GRACE_SECONDS}s)`,
        duration("--grace", "10ms", "1h"),
      )
      .option("--cwd <folder>", "where it runs (default: here, or with --host the home folder)")
      .addOption(new Option("--login").hideHelp()),
    "queue add --gpus 2 -- torchrun --nproc-per-node 2 train.py",
    async () => (await import("./commands/queue-add.ts")).add,
  );
  runs(
    queue
      .command("log")
      .description("print what a queued command has printed")
      .argument("<id>", "its id, or the start or end of it")
      .option("-f, --follow", "go on until it has ended"),
    "queue log my2n3h38fzvl --follow",
    async () => (await import("./commands/queue-log.ts")).log,
  );
  runs(
    queue.command("list").description("list unfinished jobs (the default)"),
    "queue list --json",
    async () => (await load()).list,
  );
  runs(
    queue
      .command("stop")
      .description("stop jobs, whether they run or wait")
      .argument("[id...]", "ids, or all")
      .option(...BY_TAG),
    "queue stop all",
    async () => (await load()).stop,
  );
  runs(
    queue
      .command("move")
      .description("make waiting jobs the first or the last")
      .usage("[options] [id...] first|last")
      .argument("<words...>", "ids, and then first or last")
      .option(...BY_TAG),
    "queue move my2n3h38fzvl first",
    async () => (await load()).move,
  );
  runs(
    queue.command("pause").description("start no more jobs; those that run go on"),
    "queue pause",
    async () => (await load()).pause,
  );
  runs(queue.command("resume").description("start jobs again"), "queue resume", async () => (await load()).resume);
  runs(
    queue
      .command("wait")
      .description("wait for these jobs and fail unless all are ok, or wait until the queue is empty")
      .argument("[id...]", "also of jobs that have ended")
      .option(...BY_TAG),
    "queue wait --tag sweep-a",
    async () => (await load()).wait,
  );
  byDefault(queue, "queue stop all", async () => (await load()).list);
}
