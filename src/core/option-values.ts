// Readers of option values. Each names the option in its error.
import { messageOf, UserError } from "./errors.ts";
import { type Param, parseParam } from "./params.ts";
import { parseDuration } from "./units.ts";

type Reader<T> = (text: string, earlier?: T) => T;

const MAX_LABEL_LENGTH = 200;

export function wholeNumber(name: string, min: number, max: number): Reader<number> {
  const param: Param = { name, help: "", type: "integer", min, max, default: () => undefined };
  return (text) => parseParam(param, text) as number;
}

/** In milliseconds. */
export function duration(name: string, least: string, most: string): Reader<number> {
  return (text) => {
    let ms: number;
    try {
      ms = parseDuration(text);
    } catch (error) {
      throw new UserError(`${name}: ${messageOf(error)}`);
    }
    if (ms >= parseDuration(least) && ms <= parseDuration(most)) return ms;
    throw new UserError(`${name} cannot be ${text}: it is from ${least} to ${most}.`);
  };
}

function items(name: string, text: string): string[] {
  const list = text.split(",").flatMap((item) => item.trim() || []);
  if (list.length === 0)
    throw new UserError(`${name} is given no value. Give one, or several with commas between them.`);
  return list;
}

/** `--device cpu,0` and `--device cpu --device 0` are the same. */
export function list(name: string, readItem = (item: string): string => item): Reader<string[]> {
  return (text, earlier = []) => [...earlier, ...items(name, text).map(readItem)];
}

export const assignment: Reader<Record<string, string[]>> = (text, earlier = {}) => {
  const [, name, values] = /^\s*([^=]+?)\s*=(.*)$/s.exec(text) ?? [];
  if (name === undefined || values === undefined)
    throw new UserError(`--set "${text}" is not NAME=VALUE. Write it like --set size=1024.`);
  const before = Object.hasOwn(earlier, name) ? (earlier[name] ?? []) : [];
  return { ...earlier, [name]: [...before, ...items(`--set ${name}`, values)] };
};

export function label(name: string): Reader<string> {
  return (text) => {
    if (text.trim() !== "" && text.length <= MAX_LABEL_LENGTH) return text;
    throw new UserError(`${name} has ${text.trim().length} characters. Give from 1 to ${MAX_LABEL_LENGTH}.`);
  };
}

export const tag: Reader<string> = label("--tag");

/** Also all that a sweep printed, as in `--after "$ids"`. */
export const jobIds: Reader<string[]> = (text, earlier = []) => [
  ...earlier,
  ...items("--after", text.replace(/\s+/g, ",")),
];

/** In bytes. GB is 10^9, and G, as Slurm and Docker have it, is GiB. */
export function size(name: string): Reader<number> {
  return (text) => {
    const [, amount, prefix = "", suffix = ""] = /^(\d+(?:\.\d+)?) ?([MGT])(iB|B|i|)$/i.exec(text.trim()) ?? [];
    const bytes =
      Number(amount) * (suffix.toUpperCase() === "B" ? 1000 : 1024) ** ("MGT".indexOf(prefix.toUpperCase()) + 2);
    if (bytes >= 1) return Math.round(bytes);
    throw new UserError(`${name} cannot be "${text}". Give a size with its unit, as in 20GiB or 512MiB.`);
  };
}

/** The values stay as they are typed. A name that is given again gains values. */
export const sweep: Reader<[string, string[]][]> = (text, earlier = []) => {
  const [, name = "", list = ""] = /^([^=]*)=(.+)$/s.exec(text) ?? [];
  if (!list) throw new UserError("--sweep needs a name and its values. Write it like --sweep lr=1e-3,1e-4.");
  if (!/^[A-Za-z_]\w*$/.test(name) || name === "__proto__")
    throw new UserError(
      `--sweep "${name}" is not a valid variable's name. Use letters, digits and _, and start with no digit.`,
    );
  if (name.endsWith("_VISIBLE_DEVICES"))
    throw new UserError(`--sweep ${name} would undo the queue's choice of GPUs. Use --gpus or --device.`);
  const values = list.split(/(?<!\\),/).map((value) => value.replaceAll("\\,", ","));
  const all = new Map(earlier);
  return [...all.set(name, [...(all.get(name) ?? []), ...values])];
};

/** `5%` is 5. */
export function percent(name: string): Reader<number> {
  return (text) => {
    const amount = /^(\d+(?:\.\d+)?) ?%$/.exec(text.trim())?.[1];
    if (amount !== undefined) return Number(amount);
    throw new UserError(`${name} cannot be "${text}". Give a percentage with its sign, as in 5%.`);
  };
}

/** An option that may be given again, whose values may hold commas. */
export const repeated: Reader<string[]> = (text, earlier = []) => [...earlier, text];
