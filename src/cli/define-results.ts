// The commands that read stored results.
import type { Command } from "commander";
import { parseMoment, parseStatus } from "../core/filter.ts";
import { list, percent, repeated, wholeNumber } from "../core/option-values.ts";
import { byDefault, refuseParentsOptions, runs } from "./define.ts";

/** Its values, as commander names them, are a ResultFilter. */
function withFilters(command: Command): Command {
  return command
    .option("--workload <list>", "only these workloads", list("--workload"))
    .option("--name <text>", "only commands with this in their names; may repeat", repeated)
    .option(
      "--device <list>",
      "only these devices: cpu, gpu, software, an index, a UUID or part of a name",
      list("--device"),
    )
    .option("--engine <list>", "only these engines", list("--engine"))
    .option("--tag <name>", "only this tag; may repeat", repeated)
    .option("--status <list>", "only ok, wrong, failed, skipped or stopped", list("--status", parseStatus))
    .option("--since <when>", "from this date, time or age, as in 2026-01-31 or 7d", (text) =>
      parseMoment(text, "since"),
    )
    .option("--until <when>", "up to this date, time or age", (text) => parseMoment(text, "until"));
}

function addHistory(program: Command): void {
  const load = (): Promise<typeof import("./commands/history.ts")> => import("./commands/history.ts");
  const history = withFilters(program.command("history").description("list, run again or delete stored results"))
    .option("--limit <n>", "the latest so many (default: 100)", wholeNumber("--limit", 1, Number.MAX_SAFE_INTEGER))
    .option("--all", "every one that passes the filters")
    .option("--trend", "chart how each workload's time has changed")
    .hook("preAction", (parent, command) => (command === parent ? undefined : refuseParentsOptions(parent, command)));
  runs(
    history
      .command("rerun")
      .description("run results again, as they were asked for")
      .usage("[options] <id...> [-- more arguments]")
      .argument("<id...>", "a command has its folder and variables again, and any arguments after -- are added")
      .option("--detach", "queue the jobs and return"),
    "history rerun mjkf3x0a9q2z",
    async () => (await load()).rerun,
  );
  runs(
    history.command("delete").description("delete results for good").argument("<id...>"),
    "history delete mjkf3x0a9q2z",
    async () => (await load()).remove,
  );
  byDefault(history, "history --workload matmul --device 0 --since 7d", async () => (await load()).history);
}

function addReports(program: Command): void {
  runs(
    withFilters(program.command("chart").description("chart speed-up over the CPU, sizes, batches and tags")),
    "chart --workload matmul --since 1d",
    async () => (await import("./commands/chart.ts")).chart,
  );
  runs(
    withFilters(
      program
        .command("export")
        .description("write results as a table, a page or a picture")
        .argument(
          "[selector...]",
          "tags, ids or exported JSON files, as for `compare`, or a check's id (default: all results)",
        )
        .option("--format <format>", "json, csv, md, html, svg or png (default: by the file's extension)")
        .option("-o, --output <file>", "the file to write (default: stdout)")
        .option("--anonymous", "leave out host names, user names, UUIDs, PCI addresses, commands and paths"),
    ),
    "export --since 1d --anonymous --output report.html",
    async () => (await import("./commands/export.ts")).exportResults,
  );
}

export function addResults(program: Command): void {
  addHistory(program);
  addReports(program);
  runs(
    program
      .command("show")
      .description("print all of one result, or a check")
      .argument("<id>", "an id, or enough of its start or end")
      .option("--png <file>", "save its picture, as mandelbrot keeps one")
      .option("--all", "of a check: print every finding, also those that pass"),
    "show mjkf3x0a9q2z --json",
    async () => (await import("./commands/show.ts")).show,
  );
  runs(
    program
      .command("compare")
      .description("say whether B is faster or slower than A")
      .argument("<A>", "a tag, TAG@DEVICE, TAG@ENGINE, ids with commas between them, or an exported JSON file")
      .argument("<B>", "the same")
      .option("-o, --output <file>", "also write a report, as .html, .md, .json, .svg or .png")
      .option("--anonymous", "with --output: leave out names, UUIDs, addresses and paths")
      .option(
        "--fail-if-slower <percent>",
        "exit with 1 if B is shown to be slower by more than this",
        percent("--fail-if-slower"),
      ),
    "compare before after --fail-if-slower 5%",
    async () => (await import("./commands/compare.ts")).compare,
  );
}
