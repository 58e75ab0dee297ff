import { type ScaleLogarithmic, scaleLog } from "d3-scale";

export interface LogAxis {
  at: ScaleLogarithmic<number, number>;
  ticks: number[];
}

const MOST_TICKS = 9;

/** It spans whole decades, so that a few percent never fill a chart as if they mattered. */
export function logAxis(values: readonly number[], range: [number, number]): LogAxis {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const decades = Math.max(1, Math.ceil(Math.log10(Math.max(...values))) - low);
  const powers = Array.from({ length: decades + 1 }, (_, step) => low + step);
  const ticks = powers
    .filter((power) => power % Math.ceil(decades / MOST_TICKS) === 0)
    .flatMap((power) =>
      (decades <= 2 && power < low + decades ? [1, 2, 5] : [1]).map((lead) => Number(`${lead}e${power}`)),
    );
  return { at: scaleLog([10 ** low, 10 ** (low + decades)], range), ticks };
}
