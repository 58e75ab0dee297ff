import { formatTime } from "../../text/facts.ts";
import { everyGpuCharts, hostCharts } from "../charts/pane.ts";
import { chartFigure } from "../charts/tiles.ts";
import { gpuSeries, spanOf, spanWords } from "../charts/view.ts";
import { type PageContent, paragraph, withFigure } from "../paint/text.ts";
import { BOLD } from "../screen/style.ts";
import type { Page, State } from "../state/state.ts";

/** One reading of every GPU on one scale, so that a straggler shows. */
export function everyGpuPage(
  state: State,
  { event }: Extract<Page, { kind: "every-gpu" }>,
  width: number,
  height: number,
): PageContent {
  const gpus = everyGpuCharts(state);
  const endMs = state.view.past?.latestMs;
  const span = spanWords(spanOf(state));
  const time = endMs ? `${span} up to ${formatTime(endMs).slice(5, 16)}` : `last ${span}`;
  const above = event ? paragraph(`${formatTime(event.time ?? "")}  ${event.message}`, width, BOLD) : [];
  return {
    title: `${gpus.length > 0 ? `Every GPU: ${gpuSeries(state.view.reading).label}` : "This machine"}, ${time}`,
    ...withFigure(
      above,
      chartFigure(state, gpus.length > 0 ? gpus : hostCharts(state), width, height - above.length),
      [],
    ),
  };
}
