import type { Command } from "commander";
import { duration, list, repeated, wholeNumber } from "../core/option-values.ts";
import { runs } from "./define.ts";

export function addCheck(program: Command): void {
  runs(
    program
      .command("check")
      .description("say whether this machine's GPUs are healthy and as fast as they should be, in about a minute")
      .option("--quick", "a shorter check, with no time for a card to heat up")
      .option("--passive", "judge only what is on record, with no load; also with --replay and --sysroot")
      .option("--duration <time>", "a soak of this length, as in 30m", duration("--duration", "1s", "18h"))
      .option("--all", "print every finding, also those that pass")
      .option("-o, --output <file>", "also write the evidence, as .html, .md or .json")
      .option("--anonymous", "with --output: leave out names, serial numbers, UUIDs and addresses")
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
  runs(
    program
      .command("doctor")
      .description("say whether this Python can use these GPUs and the machine is set up for them, with no load"),
    "doctor --python ~/venv/bin/python",
    async () => (await import("./commands/doctor.ts")).doctor,
  );
}
