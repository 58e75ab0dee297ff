import { UserError } from "./errors.ts";
import type { Device, Params } from "./job.ts";
import { suggest } from "./strings.ts";

export type ParamValue = Params[string];

/** What a default may depend on. */
export interface Setting {
  device: Device;
  engine: string;
  quick: boolean;
}

type Kind =
  /** `scales`: memory grows with it, so it is what to lower when the job does not fit. */
  | { type: "integer"; min: number; max: number; scales?: true; batch?: true; multiple?: number }
  | { type: "number"; min: number; max: number }
  | { type: "choice"; choices: readonly string[] }
  /** `choices` are only some of what `parse` takes. It throws a UserError for the rest. */
  | { type: "text"; choices: readonly string[]; parse(text: string): ParamValue }
  | { type: "boolean" };

export type Param = Kind & {
  name: string;
  help: string;
  /** `earlier` holds the parameters declared before this one. Undefined leaves it out. */
  default(setting: Setting, earlier: Params): ParamValue | undefined;
  /** Left out of a result when it has its default, so that equal runs have equal parameters. */
  implied?: true;
};

/** As a batch's value, it has the runner search for the best one. */
export const AUTO = "auto";

/** A model's batch axis may have any name, and answers to `batch` as well. */
export function isBatch(param: Param): param is Param & { type: "integer" } {
  return param.type === "integer" && (param.name === "batch" || param.batch === true);
}

export function namesOf(param: Param): string[] {
  return isBatch(param) ? [...new Set([param.name, "batch"])] : [param.name];
}

export function parseParam(param: Param, given: string): ParamValue {
  const text = given.trim();
  if (isBatch(param) && text.toLowerCase() === AUTO) return AUTO;
  if (param.type === "text") return param.parse(text);
  if (param.type === "choice" || param.type === "boolean") {
    const choices = param.type === "choice" ? param.choices : ["true", "false"];
    const choice = choices.find((candidate) => candidate.toLowerCase() === text.toLowerCase());
    if (choice === undefined) throw new UserError(`${param.name} cannot be "${text}". ${suggest(text, choices)}`);
    return param.type === "choice" ? choice : choice === "true";
  }
  const digits = text.replace(/(?<=\d)_(?=\d)/g, "");
  const value = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(digits) ? Number(digits) : Number.NaN;
  const whole = param.type === "integer";
  const multiple = (whole && param.multiple) || 1;
  const nearest = Math.min(param.max, Math.max(param.min, whole ? multiple * Math.round(value / multiple) : value));
  if (nearest === value) return value;
  const kind = multiple > 1 ? `a multiple of ${multiple}` : "a whole number";
  const range = `${whole ? kind : "a number"} from ${param.min} to ${param.max}${isBatch(param) ? ", or auto" : ""}`;
  const hint = Number.isNaN(nearest) ? "" : ` The nearest is ${param.name}=${nearest}.`;
  throw new UserError(`${param.name} cannot be "${text}": it is ${range}.${hint}`);
}

/** Every parameter's value: the given one, or else its default. A batch still to be searched for is at its least. */
export function withDefaults(params: readonly Param[], given: Params, setting: Setting): Params {
  const values: Params = {};
  for (const param of params) {
    const value = given[param.name] ?? param.default(setting, values);
    if (value === AUTO && isBatch(param)) values[param.name] = param.min;
    else if (value !== undefined) values[param.name] = value;
  }
  return values;
}

/** The parameters as a job stores them. */
export function withoutImplied(params: readonly Param[], values: Params, setting: Setting): Params {
  const implied = params.filter((param) => param.implied && values[param.name] === param.default(setting, values));
  return Object.fromEntries(Object.entries(values).filter(([name]) => !implied.some((param) => param.name === name)));
}

/** A parameter that the workload declared as a number. */
export function numberParam(params: Params, name: string): number {
  const value = params[name];
  if (typeof value !== "number") throw new Error(`The parameter ${name} is not a number`);
  return value;
}
