import { EXIT } from "../../core/errors.ts";
import type { ResultFilter } from "../../core/filter.ts";
import { ResultStore } from "../../results/store.ts";
import { MOST, speedCharts } from "../../text/speed-charts.ts";
import { speedChartLines } from "../../ui/figures/speed.ts";
import { Output } from "../output.ts";
import type { Settings } from "../settings.ts";

export function chart(settings: Settings, _args: string[], filter: ResultFilter): number {
  const output = new Output(settings);
  const store = new ResultStore(settings.stateDir, settings);
  const { results, older, problems } = store.find({ filter, limit: MOST.results });
  for (const problem of problems) output.warn(problem);
  if (settings.json) output.json({ ...speedCharts(results), older });
  else output.lines(speedChartLines(results, output.columns, output.unicode));
  if (older > 0) output.warn(`This rests on the latest ${results.length} results. Filters reach the ${older} older.`);
  return EXIT.done;
}
