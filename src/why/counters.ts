// Reads counters from lines, and picks the one that is the run's own from among those of downloads and evaluations.
import { ASIDE, EPOCH, PROGRESS_FORMATS, TRAINING } from "./progress-formats.ts";

const MAX_COUNTERS = 64;
/** A counter takes over from an equal, unfinished one when it has moved this often while that one stood still. */
const TAKEOVER_MOVES = 3;
/** The higher one is the run's own. A total adds a half. */
const PRIORITY = { aside: 0, anything: 1, epochs: 2, steps: 3 };

export interface Count {
  /** Tells its counter from the log's others. */
  key: string;
  priority: number;
  isBar: boolean;
  step: number;
  total: number | null;
  epoch: number | null;
  stepSeconds: number | null;
  secondsLeft: number | null;
}

const positive = (value: number): number | null => (value > 0 && Number.isFinite(value) ? value : null);

function clockSeconds(clock: string | undefined): number | null {
  return clock && /^\d/.test(clock) ? clock.split(":").reduce((sum, part) => sum * 60 + Number(part), 0) : null;
}

export function countIn(line: string, hasLoss: boolean): Count | null {
  for (const { name, pattern, counts, needsLoss } of PROGRESS_FORMATS) {
    const match = needsLoss && !hasLoss ? null : pattern.exec(line);
    if (!match?.groups) continue;
    const { groups } = match;
    const [step, total] = [Number(groups.step), positive(Number(groups.total))];
    if (step > (total ?? Number.MAX_SAFE_INTEGER)) continue;
    // A logger's prefix names files and modules, which say nothing of the counter.
    const label = line.slice(Math.max(0, match.index - 80), match.index).replace(/^.*(?:\] | - )(?=.)|\S+\.py\S*/g, "");
    const isBar = counts === "anything";
    let kind: keyof typeof PRIORITY = counts;
    if (isBar && (hasLoss || TRAINING.test(label))) kind = /^\W*epochs?\W*$/i.test(label) ? "epochs" : "steps";
    if (ASIDE.test(label) && !(hasLoss && TRAINING.test(label))) kind = "aside";
    const epoch = counts === "epochs" ? undefined : EPOCH.exec(line.slice(0, match.index))?.[1];
    const isDone = step === total;
    return {
      key: `${isBar ? name : "line"} ${kind} ${total}`,
      priority: kind === "aside" ? 0 : PRIORITY[kind] + (total === null ? 0 : 0.5),
      isBar,
      step,
      total,
      epoch: epoch === undefined ? null : Number(epoch),
      stepSeconds:
        positive(Number(groups.seconds ?? Number(groups.ms) / 1000)) ?? positive(1 / Number(groups.perSecond)),
      // In its last line, Keras puts the time taken where the time left was.
      secondsLeft: isDone ? 0 : clockSeconds(groups.left),
    };
  }
  return null;
}

export class Counters {
  /** The run's own. */
  main: Count | null = null;
  private readonly latest = new Map<string, Count>();
  private lastBarKey: string | null = null;
  /** The bar that was last drawn when a loss was printed. */
  private barBeforeLoss: string | null = null;
  private rivalMoves = 0;

  /** A bar that is drawn both before and after a line with a loss is that of training. */
  noteLoss(): void {
    this.barBeforeLoss = this.lastBarKey;
  }

  /** `nested` is for a bar that is drawn under another. Gives whether its counter moved. */
  add(count: Count, nested: boolean): boolean {
    const before = this.latest.get(count.key);
    count.priority = Math.max(count.priority, before?.priority ?? 0);
    if (count.isBar) {
      if (count.key === this.barBeforeLoss && count.priority > 0)
        count.priority = PRIORITY.steps + (count.priority % 1);
      [this.lastBarKey, this.barBeforeLoss] = [count.key, null];
    }
    if (!before && this.latest.size >= MAX_COUNTERS) this.latest.clear();
    this.latest.set(count.key, count);
    const moved = count.step !== before?.step || count.epoch !== before.epoch;
    if (count.priority > 0 && this.takesOver(count, moved, nested)) [this.main, this.rivalMoves] = [count, 0];
    return moved;
  }

  private takesOver(count: Count, moved: boolean, nested: boolean): boolean {
    const { main } = this;
    if (!main || count.key === main.key || count.priority > main.priority) return true;
    if (count.priority < main.priority) return false;
    if (main.step === main.total) return true;
    if (count.priority < PRIORITY.epochs) return !nested && (count.total ?? 0) > (main.total ?? 0);
    return moved && ++this.rivalMoves >= TAKEOVER_MOVES;
  }
}
