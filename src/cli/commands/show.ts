import { Checks } from "../../check/checks.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import type { QueuedJob } from "../../core/job.ts";
import { pictureText } from "../../core/picture.ts";
import { joined, known } from "../../core/strings.ts";
import { formatElapsed } from "../../core/units.ts";
import { outputNow } from "../../core/why.ts";
import { QueueClient } from "../../queue/client.ts";
import { matchId, ResultStore } from "../../results/store.ts";
import { type Fact, facts } from "../../text/facts.ts";
import { activity } from "../../text/queued.ts";
import { orderFacts, resultFacts } from "../../text/result.ts";
import { jobFacts } from "../../text/why.ts";
import { queuedEntry } from "../follow.ts";
import { Output } from "../output.ts";
import { printCheck } from "../print-check.ts";
import { savePicture } from "../save-picture.ts";
import type { Settings } from "../settings.ts";

const PICTURE_COLUMNS = 72;

function unfinishedFacts(entry: QueuedJob): Fact[] {
  const progress = entry.status === "running" ? entry.progress : null;
  const output = outputNow(progress);
  const ageSeconds = progress && (Date.now() - Date.parse(progress.startedAt)) / 1000;
  return [
    ...jobFacts(progress?.answer, output),
    ...orderFacts(entry.job),
    ...facts([
      [
        "Status",
        joined([
          activity(entry),
          known(ageSeconds, (age) => `for ${formatElapsed(age)}`),
          known(progress?.pid, (pid) => `PID ${pid}`),
        ]),
      ],
      ["Last line", known(output?.lastLine, (line) => `${line} (${formatElapsed(output?.silentSeconds ?? null)} ago)`)],
    ]),
  ];
}

export async function show(
  settings: Settings,
  [given = ""]: string[],
  { png, all }: { png?: string; all?: boolean },
): Promise<number> {
  const output = new Output(settings);
  const store = new ResultStore(settings.stateDir, settings);
  const { jobs } = new QueueClient(settings.stateDir, { readonly: true }).look();
  const unfinished = jobs.map(({ job }) => job.id);
  const checks = new Checks(settings.stateDir, new QueueClient(settings.stateDir, settings), settings);
  const id = matchId(given, [...new Set([...store.ids(), ...unfinished, ...checks.ids()])], "result");
  const check = checks.read(id);
  if (check?.status === "finished" && png === undefined) {
    if (settings.json) output.json(check.report);
    else printCheck(output, check.report, { all });
    return EXIT.done;
  }
  const result = store.read(id);
  if (png !== undefined && (result || check)) await savePicture(result, png);
  const entry = result || png !== undefined ? undefined : jobs.find(({ job }) => job.id === id);
  if (entry) {
    if (settings.json) output.json({ results: [queuedEntry(entry)] });
    else output.facts(unfinishedFacts(entry));
    return EXIT.done;
  }
  if (!result) throw new UserError(`Job ${id} has not finished. \`gpubench-tui queue wait\` waits for it.`);
  const { picture } = result.detail;
  if (settings.json) output.json({ results: [result] });
  else output.facts([...jobFacts(result.answer, result.output), ...resultFacts(result)]);
  if (png !== undefined) output.remark(`Saved the picture as ${png}.`);
  else if (picture && !settings.json) {
    const columns = Math.min(PICTURE_COLUMNS, process.stdout.columns || PICTURE_COLUMNS);
    for (const line of ["", ...pictureText(picture, columns)]) output.line(line.trimEnd());
  }
  return EXIT.done;
}
