// Reading a Hugging Face config, where any field may be missing or of another type than we expect.

export type Config = Record<string, unknown>;

/** We cannot work this out. The message finishes "… is unknown, because". */
export class Unknowable extends Error {}

/** No real size is near this, and sums of smaller ones stay finite. */
const MAX_SIZE = 2 ** 26;
export const MAX_LAYERS = 1024;

export const isConfig = (value: unknown): value is Config =>
  typeof value === "object" && value !== null && !Array.isArray(value);
export const section = (value: unknown): Config => (isConfig(value) ? value : {});
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const quoted = (value: unknown): string => (JSON.stringify(value) ?? "nothing").slice(0, 60);

/** The first of these fields that is set, or 0. */
export function optional(config: Config, ...names: string[]): number {
  const name = names.find((each) => config[each] !== undefined && config[each] !== null);
  const value = name === undefined ? 0 : config[name];
  if (Number.isInteger(value) && Number(value) >= 0 && Number(value) <= MAX_SIZE) return Number(value);
  throw new Unknowable(`the config's ${name} is ${quoted(value)}, which is no size`);
}

export function size(config: Config, ...names: string[]): number {
  const value = optional(config, ...names);
  if (value === 0) throw new Unknowable(`the config has no ${names[0]}`);
  return value;
}

/** A value, or why there is none. */
export function attempt<T>(work: () => T): { value: T; reason: null } | { value: null; reason: string } {
  try {
    return { value: work(), reason: null };
  } catch (error) {
    if (error instanceof Unknowable) return { value: null, reason: error.message };
    throw error;
  }
}

/** Python writes Infinity and NaN, which JSON does not have. Undefined when the text is no JSON object. */
export function parseConfig(text: string): Config | undefined {
  try {
    const parsed = JSON.parse(text.replace(/("(?:[^"\\]|\\.)*"?)|-?Infinity|NaN/g, (_, string) => string ?? "null"));
    return isConfig(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}
