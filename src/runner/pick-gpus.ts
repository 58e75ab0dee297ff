import type { Candidate } from "../core/job.ts";

const linksTo = (one: Candidate, others: readonly Candidate[]): number =>
  others.filter(({ device }) => one.linkedTo.includes(device.id)).length;

const linksBetween = (some: readonly Candidate[], others: readonly Candidate[]): number =>
  some.reduce((sum, one) => sum + linksTo(one, others), 0);

function grownFrom(seed: Candidate, free: readonly Candidate[], count: number): Candidate[] {
  const chosen = [seed];
  const fit = (one: Candidate): number => linksTo(one, chosen) + Number(one.device.name === seed.device.name) / 2;
  while (chosen.length < count) {
    const rest = free.filter((one) => !chosen.includes(one));
    chosen.push(rest.reduce((best, one) => (fit(one) > fit(best) ? one : best)));
  }
  return free.filter((one) => chosen.includes(one));
}

/** Those with the most links among them, then of one model, and then those that leave the most links among the rest. */
export function pickGpus(free: readonly Candidate[], count: number): Candidate[] {
  if (count === 0) return [];
  const models = (set: Candidate[]): number => new Set(set.map(({ device }) => device.name)).size;
  const sets = free.map((seed) => grownFrom(seed, free, count));
  const [best = []] = sets.sort(
    (a, b) =>
      linksBetween(b, b) - linksBetween(a, a) || models(a) - models(b) || linksBetween(a, free) - linksBetween(b, free),
  );
  return best;
}
