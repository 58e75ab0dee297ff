import { EXIT, UserError } from "../../core/errors.ts";
import type { ResultFilter } from "../../core/filter.ts";
import { requestAgain } from "../../core/request.ts";
import type { Result } from "../../core/result.ts";
import { plural } from "../../core/strings.ts";
import { matchId, ResultStore } from "../../results/store.ts";
import { otherHostFolders } from "../../system/host-folder.ts";
import { devicesLabel } from "../../text/command.ts";
import { rerunRequest } from "../../text/command-again.ts";
import { namesAmong } from "../../text/command-name.ts";
import { formatTime } from "../../text/facts.ts";
import { jobTitle, outcome, STATUS_TONE } from "../../text/result.ts";
import { endWords, type RunColumn, runColumns, stepWords } from "../../text/run-progress.ts";
import { Output } from "../output.ts";
import { defaultStateDir, type Settings } from "../settings.ts";

const DEFAULT_LIMIT = 100;

interface HistoryFlags extends ResultFilter {
  limit?: number;
  all?: boolean;
  trend?: boolean;
}

function printCommands(output: Output, results: readonly Result[]): void {
  const tagged = new Set(results.map(({ tag }) => tag)).size > 1;
  const columns: RunColumn[] = [
    { title: "Id", cell: ({ id }) => id },
    { title: "Finished", cell: ({ finishedAt }) => formatTime(finishedAt).slice(5, 16) },
    ...(tagged ? [{ title: "Tag", cell: ({ tag }: Result) => tag ?? "" }] : []),
    ...runColumns(results),
  ];
  output.table(
    [...columns.map(({ title, number }) => (number ? `>${title}` : title)), "Result"],
    results.map((result) => [...columns.map(({ cell }) => cell(result)), endWords(result)]),
    "",
    { fit: true },
  );
}

function printTable(output: Output, results: readonly Result[]): void {
  const rows = results.map((result) => [
    result.id,
    formatTime(result.finishedAt),
    jobTitle(result),
    devicesLabel(result),
    result.command ? "" : result.engine,
    stepWords(result),
    result.kind === "command" ? endWords(result) : { text: outcome(result), tone: STATUS_TONE[result.status] },
    result.tag ?? "",
  ]);
  output.table(["Id", "Finished", "Workload", "Device", "Engine", ">Step", "Result", "Tag"], rows);
}

export async function history(settings: Settings, _args: string[], flags: HistoryFlags): Promise<number> {
  const { all, limit = all ? undefined : DEFAULT_LIMIT, trend, ...filter } = flags;
  const output = new Output(settings);
  const { results: found, older, problems } = new ResultStore(settings.stateDir, settings).find({ filter, limit });
  const results = found.map(namesAmong(found));
  for (const problem of problems) output.warn(problem);
  if (settings.json) output.json({ results: results.map(({ detail: _, ...summary }) => summary), older });
  else if (results.length === 0) {
    output.line(
      Object.keys(filter).length > 0
        ? "No result passes the filters."
        : "No results yet. Try `gpubench-tui run matmul`.",
    );
  } else if (trend) output.lines((await import("../../ui/figures/trend.ts")).trendsLines(results, output.columns));
  else if (results.every(({ kind }) => kind === "command")) printCommands(output, results);
  else printTable(output, results);
  const isDefault = results.length === 0 && settings.stateDir === defaultStateDir(process.env);
  const [latest, ...more] = isDefault ? otherHostFolders(settings.stateDir) : [];
  if (latest)
    output.warn(
      `There are results under ${plural(more.length + 1, "other host name")}. \`--state-dir ${latest}\` opens the latest.`,
    );
  if (older > 0) output.warn(`These are the latest ${results.length}. --all adds ${plural(older, "older one")}.`);
  return EXIT.done;
}

function idsOf(given: readonly string[], store: ResultStore): string[] {
  const ids = store.ids();
  return [...new Set(given.map((each) => matchId(each, ids, "result")))];
}

export async function rerun(
  settings: Settings,
  args: string[],
  { detach = false }: { detach?: boolean },
): Promise<number> {
  const store = new ResultStore(settings.stateDir, settings);
  const dashes = process.argv.indexOf("--");
  const more = dashes < 0 ? [] : process.argv.slice(dashes + 1);
  // With no id before them, the dashes only end the options.
  const given = args.slice(0, args.length - more.length);
  const results = idsOf(given.length > 0 ? given : more.splice(0), store).flatMap((id) => store.read(id) ?? []);
  const commands = results.flatMap((result) =>
    result.kind === "command" && result.command ? rerunRequest(result, result.command, more) : [],
  );
  if (more.length > 0 && commands.length < results.length)
    throw new UserError("Only a command takes more arguments. For a benchmark, use `run` with --set.");
  if (commands.length === 0) return (await import("./run.ts")).runRequests(settings, results.map(requestAgain), detach);
  if (commands.length < results.length)
    throw new UserError("Commands are queued, and benchmarks are followed to their end. Rerun the two kinds apart.");
  return (await import("./queue-add.ts")).queueCommands(settings, commands);
}

export function remove(settings: Settings, given: string[]): number {
  const store = new ResultStore(settings.stateDir, settings);
  const deleted = idsOf(given, store);
  store.delete(deleted);
  const output = new Output(settings);
  if (settings.json) output.json({ deleted });
  else output.remark(`Deleted ${plural(deleted.length, "result")}.`);
  return EXIT.done;
}
