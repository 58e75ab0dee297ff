const TOP_LINES = 5;
/** `step (train.py:12)` or `<module> (<string>:1)`. Native frames name a library or a C file. */
const PYTHON_FRAME = /^(.+?) \((.+\.py|<.+>):(\d+)\)$/;
const IMPORTING = /^_find_and_load\w* \(<frozen importlib\._bootstrap>/;

/** Shares of the time that Python's threads were running. Time asleep and in imports is left out. */
export interface PythonTime {
  samples: number;
  /** Both are null where native frames cannot be read. */
  interpreterPercent: number | null;
  nativePercent: number | null;
  /** Each includes the native code that it called. */
  topLines: { file: string; line: number; function: string; percent: number }[];
}

/** Reads py-spy's raw format: a stack from its root, joined by `;`, and then a count. Null when it has no samples. */
export function splitPythonTime(raw: string, withNativeFrames: boolean): PythonTime | null {
  let [samples, interpreted] = [0, 0];
  const byFrame = new Map<string, number>();
  for (const [, stack = "", digits] of raw.matchAll(/^(.+) (\d+)$/gm)) {
    // With subprocesses a stack starts with the command line of each process on the way.
    const frames = stack.split(";").filter((frame) => /\)$/.test(frame) && !/^process \d+:/.test(frame));
    if (frames.length === 0 || frames.some((frame) => IMPORTING.test(frame))) continue;
    const count = Number(digits);
    const frame = frames.findLast((each) => PYTHON_FRAME.test(each));
    samples += count;
    if (frame === frames.at(-1)) interpreted += count;
    if (frame) byFrame.set(frame, (byFrame.get(frame) ?? 0) + count);
  }
  if (samples === 0) return null;
  const percent = (count: number): number => Math.round((count / samples) * 1000) / 10;
  const top = [...byFrame].sort((a, b) => b[1] - a[1]).slice(0, TOP_LINES);
  return {
    samples,
    interpreterPercent: withNativeFrames ? percent(interpreted) : null,
    nativePercent: withNativeFrames ? percent(samples - interpreted) : null,
    topLines: top.map(([frame, count]) => {
      const [, name = "", file = "", line] = PYTHON_FRAME.exec(frame) ?? [];
      return { file, line: Number(line), function: name, percent: percent(count) };
    }),
  };
}
