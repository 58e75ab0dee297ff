// A process as its owner thinks of it: the script, and not the interpreter's path.
import type { GpuProcess } from "../core/reading.ts";
import { redact } from "../core/secrets.ts";
import { joined, known } from "../core/strings.ts";

const INTERPRETER = /^(python|pypy|node|julia|ruby|perl|bash|sh)[\d.]*t?$/;
/** An interpreter's options whose value is the next word. */
const TAKES_VALUE = /^(-[WX]|--require|--import)$/;
/** Modules whose own names and arguments say little. */
const WELL_KNOWN: [RegExp, string][] = [
  [/^ipykernel(_launcher)?(\.py)?$/, "jupyter kernel"],
  [/^from multiprocessing\./, "python worker"],
];
const BENCHMARK = /\/dist\/(js\/job\.js|python\/torch)/;
const REMEMBERED = 500;

export interface Program {
  /** `finetune.py` */
  name: string;
  /** `finetune.py --lr 2e-5` */
  line: string;
}

const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1) || path;

function parse(command: string): Program {
  if (BENCHMARK.test(command)) return { name: "gpubench-tui", line: "gpubench-tui" };
  const words = command.split(" ");
  // A process that has given itself a title has no path to take off.
  const runner = words[0]?.includes("::") ? words[0] : baseName(words[0] ?? "");
  let at = 0;
  if (INTERPRETER.test(runner)) {
    at = 1;
    while (words[at]?.startsWith("-") && !/^-\w*[cme]$/.test(words[at] ?? ""))
      at += TAKES_VALUE.test(words[at] ?? "") ? 2 : 1;
  }
  const inline = at > 0 && /^-\w*[ce]$/.test(words[at] ?? "");
  if (at > 0 && /^-\w*m$/.test(words[at] ?? "")) at++;
  // With its code on stdin, or after an option that may take a value, the next word may be anything, a secret too.
  const options = words.slice(1, at);
  const fromStdin = options.includes("-") || (/sh$/.test(runner) && options.some((word) => /^-[a-z]*s/.test(word)));
  const mayBeValue =
    /^--[^=]*$/.test(words[at - 1] ?? "") && !/^[^=]*\.(py|[cm]?[jt]s|jl|rb|pl|sh)$/.test(words[at] ?? "");
  const named = words[at] && !fromStdin && !mayBeValue ? baseName(words[at] ?? "") : undefined;
  const script = at === 0 ? undefined : inline ? words.slice(at + 1).join(" ") : named;
  const usual = WELL_KNOWN.find(([pattern]) => pattern.test(script ?? ""))?.[1];
  if (usual) return { name: usual, line: usual };
  const [name, rest] = script && !inline ? [script, words.slice(at + 1)] : [runner, words.slice(1)];
  return { name: redact(name), line: [name, ...rest].join(" ") };
}

const parsed = new Map<string, Program>();

export function programOf({ command, name }: Pick<GpuProcess, "command" | "name">): Program {
  const text = command ?? name ?? "";
  let program = parsed.get(text);
  if (!program) {
    if (parsed.size >= REMEMBERED) parsed.clear();
    program = parse(text);
    parsed.set(text, program);
  }
  return program;
}

/** Its Slurm job, and its pod or container. Empty for one that runs on the bare machine. */
export function placeOf({ slurmJob, pod, container }: GpuProcess): string {
  const box = known(pod, (name) => `pod ${name}`) ?? known(container, (id) => `container ${id}`);
  return joined([known(slurmJob, (id) => `Slurm job ${id}`), box]);
}

/** `0-3,6` */
export function indexRanges(indexes: readonly number[]): string {
  const sorted = [...new Set(indexes)].sort((a, b) => a - b);
  const inside = (index: number): boolean => sorted.includes(index - 1) && sorted.includes(index + 1);
  return sorted
    .map((index) => (inside(index) ? "-" : index))
    .join(",")
    .replace(/(,-)+,/g, "-");
}

/** A job of this program's, whoever started it. */
export const isBenchmark = ({ command }: GpuProcess): boolean => BENCHMARK.test(command ?? "");
