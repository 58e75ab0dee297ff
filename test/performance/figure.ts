export interface Figure {
  name: string;
  value: number;
  unit: string;
  target?: { atMost?: number; atLeast?: number };
  detail?: string;
}

export function quantile(values: readonly number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * share;
  return sorted[Math.floor(at)]! + (sorted[Math.ceil(at)]! - sorted[Math.floor(at)]!) * (at % 1);
}

export const median = (values: readonly number[]): number => quantile(values, 0.5);

export const range = (values: readonly number[]): string =>
  `${Math.min(...values).toPrecision(3)} to ${Math.max(...values).toPrecision(3)}`;

/** Each contender in turn, with the order reversed in every other round. Gives each one's answers. */
export async function interleaved<T>(rounds: number, ...contenders: (() => Promise<T>)[]): Promise<T[][]> {
  const answers = contenders.map((): T[] => []);
  for (let round = 0; round < rounds; round++) {
    const order = [...contenders.keys()];
    for (const at of round % 2 ? order.reverse() : order) answers[at]!.push(await contenders[at]!());
  }
  return answers;
}
