import { Checks } from "../../check/checks.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import { pictureText } from "../../core/picture.ts";
import { QueueClient } from "../../queue/client.ts";
import { matchId, ResultStore } from "../../results/store.ts";
import { resultFacts } from "../../text/result.ts";
import { Output } from "../output.ts";
import { printCheck } from "../print-check.ts";
import { savePicture } from "../save-picture.ts";
import type { Settings } from "../settings.ts";

const PICTURE_COLUMNS = 72;

export async function show(
  settings: Settings,
  [given = ""]: string[],
  { png, all }: { png?: string; all?: boolean },
): Promise<number> {
  const output = new Output(settings);
  const store = new ResultStore(settings.stateDir, settings);
  const unfinished = new QueueClient(settings.stateDir, { readonly: true }).look().jobs.map(({ job }) => job.id);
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
  if (!result) throw new UserError(`Job ${id} has not finished. \`gpubench-tui queue wait\` waits for it.`);
  const { picture } = result.detail;
  if (settings.json) output.json({ results: [result] });
  else output.facts(resultFacts(result));
  if (png !== undefined) output.remark(`Saved the picture as ${png}.`);
  else if (picture && !settings.json) {
    const columns = Math.min(PICTURE_COLUMNS, process.stdout.columns || PICTURE_COLUMNS);
    for (const line of ["", ...pictureText(picture, columns)]) output.line(line.trimEnd());
  }
  return EXIT.done;
}
