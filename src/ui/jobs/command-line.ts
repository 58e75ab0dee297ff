// A command's part of a row in the queue and the history.
import type { Progress, QueuedJob } from "../../core/job.ts";
import type { Result } from "../../core/result.ts";
import { known } from "../../core/strings.ts";
import { formatElapsed } from "../../core/units.ts";
import type { Curve, JobOutput } from "../../core/why.ts";
import { activity, troubleOf } from "../../text/queued.ts";
import { endWords, lossWords, percentDone, progressWords } from "../../text/run-progress.ts";
import { sparkline } from "../charts/sparkline.ts";
import { bar } from "../paint/bar.ts";
import { clip, widthOf } from "../screen/cells.ts";
import type { Line, Span } from "../screen/grid.ts";
import { CYAN, DIM, MAGENTA, toneStyle, YELLOW } from "../screen/style.ts";

const BAR_COLUMNS = 10;
/** With less room, the time left and the loss matter more. */
const BAR_FROM_COLUMNS = 44;
const TREND_COLUMNS = 8;

/** As many of the parts as fit whole. The first is cut if it must be. */
function fitted(parts: readonly Line[], width: number): Line {
  const line: Span[] = [];
  let left = width;
  for (const part of parts.filter((each) => each.some(({ text }) => text))) {
    const wanted = part.reduce((sum, { text }) => sum + widthOf(text), line.length > 0 ? 2 : 0);
    if (wanted > left && line.length > 0) break;
    line.push(
      ...(line.length > 0
        ? [{ text: "  " }, ...part]
        : part.map((span) => ({ ...span, text: clip(span.text, width) }))),
    );
    left -= wanted;
  }
  return line;
}

function lossParts(output: JobOutput | undefined, curve: Curve | undefined, unicode: boolean): Line[] {
  if (output?.loss == null) return [];
  const losses = curve?.points.flatMap(({ loss }) => loss ?? []) ?? [];
  const some =
    losses.length < TREND_COLUMNS
      ? losses
      : Array.from(
          { length: TREND_COLUMNS },
          (_, at) => losses[Math.round((at * (losses.length - 1)) / (TREND_COLUMNS - 1))] as number,
        );
  const [low, high] = [Math.min(...some), Math.max(...some)];
  const trend =
    high > low
      ? sparkline(
          some.map((loss) => (100 * (loss - low)) / (high - low)),
          unicode,
        )
      : "";
  return [[{ text: `loss ${lossWords(output)}` }], [{ text: trend, style: CYAN }]];
}

export function runningCommandLine(queued: QueuedJob, progress: Progress, width: number, unicode: boolean): Line {
  const { output, curve, phase, startedAt } = progress;
  const trouble = troubleOf(queued);
  if (trouble)
    return fitted([[{ text: trouble, style: YELLOW }], [{ text: progressWords(output), style: DIM }]], width);
  const elapsed = { text: formatElapsed((Date.now() - Date.parse(startedAt)) / 1000), style: DIM };
  if (phase !== "running" || !progressWords(output))
    return fitted(
      [[{ text: `${activity(queued)} `, style: MAGENTA }, elapsed], ...lossParts(output, curve, unicode)],
      width,
    );
  const drawn = bar(percentDone(output), width < BAR_FROM_COLUMNS ? 0 : BAR_COLUMNS, MAGENTA, unicode);
  const left = known(output?.secondsLeft, (seconds) => `${formatElapsed(seconds)} left`);
  const done = { text: `${drawn.length > 0 ? " " : ""}${progressWords(output)}`, style: MAGENTA };
  return fitted([[...drawn, done], [left ? { text: left } : elapsed], ...lossParts(output, curve, unicode)], width);
}

export function endedCommandLine(result: Result, width: number, unicode: boolean): Line {
  const { text, tone } = endWords(result);
  if (tone !== "good") return [{ text: clip(text, width), style: toneStyle(tone) }];
  const mark = { text: result.warnings.length > 0 ? " !" : "", style: YELLOW };
  return fitted([[{ text }, mark], ...lossParts(result.output, result.detail.curve, unicode)], width);
}
