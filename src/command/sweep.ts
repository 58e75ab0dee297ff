// The runs of a sweep, and their values in a command's arguments.
import type { CommandRequest } from "../core/command.ts";
import { UserError } from "../core/errors.ts";
import { scriptPlace } from "../text/command-name.ts";

const MAX_SWEEP_JOBS = 1000;

export interface SweepRun {
  values: Map<string, string>;
  /** From 1, with --repeat. */
  round: number | null;
}

/** The last variable changes fastest, and each round has every combination, so that drift hits them alike. */
export function sweepRuns({ sweep = [], repeat = 1 }: CommandRequest): SweepRun[] {
  const count = sweep.reduce((product, [, values]) => product * values.length, repeat);
  if (count > MAX_SWEEP_JOBS)
    throw new UserError(
      `That is ${count.toLocaleString("en-US")} jobs, and one command queues 1,000 at most, so none was queued. Give fewer values.`,
    );
  const grid = sweep.reduce<[string, string][][]>(
    (rows, [name, values]) => rows.flatMap((row) => values.map((value): [string, string][] => [...row, [name, value]])),
    [[]],
  );
  return Array.from({ length: repeat }, (_, at) =>
    grid.map((row) => ({ values: new Map(row), round: repeat > 1 ? at + 1 : null })),
  ).flat();
}

/** `${NAME}` is a shell's, which finds the variable set. */
const PLACEHOLDER = /(?<!\$)\{(\w+)\}/g;

export const fillText = (text: string, values: ReadonlyMap<string, string>): string =>
  text.replace(PLACEHOLDER, (whole, name) => values.get(name) ?? whole);

/** The quote that is open at the end of this shell code. */
function openQuote(code: string): string {
  return code.replace(/\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(['"]).*/gs, (_, open) => open ?? "").replace(/[^'"]/g, "");
}

/** A shell must not read a value as code, so one that it could is left to the variable. */
function fillScript(script: string, values: ReadonlyMap<string, string>): string {
  return script.replace(PLACEHOLDER, (whole, name, at) => {
    const value = values.get(name);
    if (value === undefined || /^[\w@%+=:,./-]+$/.test(value)) return value ?? whole;
    const quote = openQuote(script.slice(0, at));
    return `${quote}"$${name}"${quote}`;
  });
}

export function fillArguments(argv: readonly string[], values: ReadonlyMap<string, string>): string[] {
  const script = scriptPlace(argv);
  return argv.map((word, at) => (at === script ? fillScript : fillText)(word, values));
}
