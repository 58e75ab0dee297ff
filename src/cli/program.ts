// The commands and their options. A command's code is loaded only when it runs.
import { Command } from "commander";
import packageJson from "../../package.json" with { type: "json" };
import { duration, list, repeated, wholeNumber } from "../core/option-values.ts";
import { byDefault, runs } from "./define.ts";
import { addResults } from "./define-results.ts";
import { defineRun } from "./define-run.ts";
import type { GlobalFlags } from "./settings.ts";

function addMonitoring(program: Command): void {
  runs(program.command("agent", { hidden: true }), "agent", async () => (await import("./remote/agent.ts")).agent);
  runs(
    program.command("snapshot").description("print one reading"),
    "snapshot --json",
    async () => (await import("./commands/snapshot.ts")).snapshot,
  );
  runs(
    program
      .command("stream")
      .description("print readings as JSON Lines, which --replay opens")
      .option("--count <n>", "stop after this many", wholeNumber("--count", 1, Number.MAX_SAFE_INTEGER)),
    "stream --interval 500ms > night.jsonl",
    async () => (await import("./commands/stream.ts")).stream,
  );
  runs(
    program
      .command("serve")
      .description("serve readings, the queue, results and the last check as Prometheus metrics")
      .option("--listen <host:port>", "where to listen; port 0 takes any that is free", "127.0.0.1:9849"),
    "serve --listen 127.0.0.1:9849",
    async () => (await import("./commands/serve.ts")).serve,
  );
}

function addRunning(program: Command): void {
  runs(
    program.command("workloads").description("list the workloads, with their parameters and defaults"),
    "workloads",
    async () => (await import("./commands/workloads.ts")).workloads,
  );
  runs(
    defineRun(program),
    "run matmul --device cpu,0 --set size=1024,4096",
    async () => (await import("./commands/run.ts")).run,
  );
}

function addCheck(program: Command): void {
  runs(
    program
      .command("check")
      .description("say whether this machine's GPUs are healthy and as fast as they should be, in about a minute")
      .option("--quick", "a shorter check, with no time for a card to heat up")
      .option("--device <list>", "only these GPUs, by index or UUID", list("--device"))
      .option("--expect-gpus <n>", "fail with fewer GPUs than this", wholeNumber("--expect-gpus", 1, 1024))
      .option("--force", "load a GPU even if it is in use")
      .option("--save-baseline", "keep these speeds, to hold later checks to")
      .option("--rules <file>", "a TOML file that overrides thresholds, sizes and card figures")
      .option("--slurm", "check a cluster's nodes, with one Slurm job on each")
      .option("--partition <name>", "with --slurm: the nodes of this partition (default: Slurm's)")
      .option("--nodelist <nodes>", "with --slurm: only these nodes, as in gpu[01-04]")
      .option(
        "--slurm-option <option>",
        "an option for srun, as in --slurm-option=--account=lab; repeat it for more",
        repeated,
      )
      .option(
        "--slurm-wait <time>",
        "give up on a node that stays busy this long (default: 10m)",
        duration("--slurm-wait", "1s", "18h"),
      )
      .option("--last", "print the latest check, after waiting for it if it still runs"),
    "check --expect-gpus 8",
    async () => async (settings, args, flags: object) =>
      Object.keys(flags).some((name) => /^(slurm|partition|nodelist)/.test(name))
        ? (await import("./commands/check-slurm.ts")).checkSlurm(settings, args, flags)
        : (await import("./commands/check.ts")).check(settings, args, flags),
  );
}

function addChoosing(program: Command): void {
  runs(
    program.command("devices").description("list devices, best first, with the engines that can use each"),
    "devices --json",
    async () => (await import("./commands/devices.ts")).devices,
  );
  const setup = program
    .command("setup")
    .description("choose a default device and engine, prove them with a small matmul, and save them")
    .option("--device <device>", "as for `run`; with this or --engine, nothing is asked", list("--device"))
    .option("--engine <engine>", "as listed by `devices` (default: the best)", list("--engine"))
    .option("--tarball <file>", "with --host: the portable build to copy there (default: this one, if it is portable)");
  runs(
    setup
      .command("cuda")
      .description("install ONNX Runtime's CUDA provider, for the ort-cuda engine")
      .option("--from <file>", "take it from this .nupkg file, on a machine with no internet")
      .option("--force", "download it even if it is installed"),
    "setup cuda",
    async () => (await import("./commands/setup-cuda.ts")).setupCuda,
  );
  byDefault(setup, "setup --device 0", async () => (await import("./commands/setup.ts")).setup);
}

function addQueue(program: Command): void {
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

function addProfile(program: Command): void {
  runs<{ pySpy: boolean }>(
    program
      .command("profile")
      .description("run your own command and say where its time went")
      .usage("[options] -- <command...>")
      .argument("<command...>", "the command and its options, after --")
      .option("--no-py-spy", "do not attach py-spy to Python"),
    "profile -- python train.py --epochs 1",
    async () => {
      const { profile } = await import("./commands/profile.ts");
      const { interval } = program.opts<GlobalFlags>();
      return (settings, command, { pySpy }) => profile(settings, command, { pySpy, interval });
    },
  );
}

function addVerification(program: Command): void {
  runs(
    program
      .command("verify-gpu")
      .description("test this program against the machine's GPUs, nvidia-smi and PyTorch, and write a report")
      .option(
        "--device <list>",
        "auto (the default: the best GPU), an index or UUID, all, or software",
        list("--device"),
      )
      .option("--workload <list>", "only these workloads (default: all)", list("--workload"))
      .option("--quick", "only the readings and the small sizes")
      .option("--budget <time>", "stop after this long (default: 7.5m)", duration("--budget", "1s", "24h"))
      .option("--output <dir>", "the folder for the report (default: a new one here)"),
    "verify-gpu --python ~/venv/bin/python",
    async () => (await import("./commands/verify-gpu.ts")).verifyGpu,
  );
}

function addCompletion(program: Command): void {
  const load = (): Promise<typeof import("./commands/completion.ts")> => import("./commands/completion.ts");
  runs(
    program
      .command("completion")
      .description("print the completion script for a shell")
      .argument("<shell>", "bash, zsh or fish"),
    "completion bash > ~/.local/share/bash-completion/completions/gpubench-tui",
    async () => (await load()).completion,
  );
  runs(program.command("complete", { hidden: true }).argument("[word...]"), "complete -- run mat", async () => {
    const { complete } = await load();
    return (settings, words) => complete(program, settings, words);
  });
}

export function buildProgram(): Command {
  const program = new Command("gpubench-tui")
    .description("Watch a GPU machine and run benchmarks on it. With no command, opens the screen.")
    .version(packageJson.version, "--version")
    .option("--json", "print one JSON document")
    .option("--state-dir <dir>", "where the queue and results are kept (also GPUBENCH_TUI_STATE_DIR)")
    .option("--interval <time>", "time between readings (default: 1s)", duration("--interval", "10ms", "1h"))
    .option("--replay <file>", "take readings from a recording, or from nvidia-smi or powermetrics output")
    .option("--host <host>", "do it on that machine, through your ssh; may repeat", repeated)
    .option("--hosts-file <file>", "the same for each host in this file, one on a line", repeated)
    .option("--sysroot <dir>", "read proc/ and sys/ under this folder")
    .option("--python <path>", "the Python whose PyTorch the torch engine and verify-gpu use (default: the active one)")
    .option("--no-mouse", "leave the mouse to the terminal, for selecting text")
    .option("--ascii", "draw with ASCII only")
    .option("--no-color", "use no colour (also NO_COLOR)")
    .option("--readonly", "never start, stop or signal anything")
    .option("-q, --quiet", "print no progress")
    .option("-v, --verbose", "print stack traces")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .exitOverride();
  for (const add of [
    addMonitoring,
    addChoosing,
    addRunning,
    addCheck,
    addQueue,
    addResults,
    addProfile,
    addVerification,
    addCompletion,
  ])
    add(program);
  byDefault(program, "--interval 500ms", async () => (await import("./commands/tui.ts")).tui);
  return program;
}
