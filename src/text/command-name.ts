// What lists call a command. No name holds a secret.
import type { Order } from "../core/job.ts";
import { grouped } from "../core/pairing.ts";
import { HIDDEN, redactArguments } from "../core/secrets.ts";
import { printable } from "../core/strings.ts";
import { programOf } from "./program.ts";

const WORKLOAD_LENGTH = 60;
export const NAME_LENGTH = 200;
const ASSIGNMENT = /^\w+=/;
const SHELL = /(^|\/)(a|ba|da|z|k|c|tc|fi)?sh$/;
const SHELL_WORD = /[;&|\n]+|(?:"(?:[^"\\]|\\.)*"?|'[^']*'?|\$\([^)]*\)?|\\.|[^\s;&|"'\\])+/gs;

/** Which argument is a shell's code, as in `sh -c CODE`, or -1. */
export function scriptPlace(argv: readonly string[]): number {
  const shell = argv.findIndex((word) => SHELL.test(word));
  const option = shell < 0 ? -1 : argv.findIndex((word, at) => at > shell && /^-[a-z]*c[a-z]*$/.test(word));
  const between = argv.slice(shell + 1, option);
  return option >= 0 && between.every((word) => /^[-+]|^pipefail$/.test(word)) ? option + 1 : -1;
}

/** Split at spaces, but not within quotes. Nothing is expanded. */
export function shellWords(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\\.|\S)+/gs) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'|\\(.)/gs, "$1$2$3"));
}

/** With a shell's code taken apart, and secrets hidden. */
function wordsOf(argv: readonly string[]): string[] {
  const at = scriptPlace(argv);
  if (at < 0) return redactArguments(argv);
  const words = (argv[at] ?? "").slice(0, 16_384).trim().match(SHELL_WORD) ?? [];
  return redactArguments([...words.map((word) => word.replace(/["']/g, "")), ...argv.slice(at + 1)]);
}

/** Without an `env` or `exec` in front, and their options and variables. */
function fromProgram(words: readonly string[]): string[] {
  const isPrefix = (word: string, at: number): boolean =>
    /^(\S*\/)?env$|^exec$|^-/.test(word) ||
    ASSIGNMENT.test(word) ||
    /^(-[uCa]|--unset|--chdir)$/.test(words[at - 1] ?? "");
  return words.slice(words.findIndex((word, at) => !isPrefix(word, at)));
}

/** The script, which stays the same when its launcher or its arguments change. */
export function commandName(argv: readonly string[]): string {
  const words = wordsOf(argv).filter((word) => !ASSIGNMENT.test(word));
  const script = words.map((word) => /^(?:\S*\/)?([^\s/=]+\.(?:py|sh|ipynb))$/.exec(word)?.[1]).find(Boolean);
  const isCompound = scriptPlace(argv) >= 0 && words.some((word) => /^[;&|\n]+$/.test(word));
  const own = isCompound ? fromProgram(argv).slice(0, 1) : fromProgram(words);
  const { name } = programOf({ command: own.map((word) => word.replace(/\s+/g, "_")).join(" "), name: null });
  return printable(script ?? (name || "command")).slice(0, WORKLOAD_LENGTH);
}

/** `--lr 3`, `--lr=3` and `lr=3` are each the one setting `lr=3`. */
export function settingsOf(argv: readonly string[]): string[] {
  const words = wordsOf(argv);
  const isOption = (word: string | undefined): boolean => /^--?[A-Za-z][\w.-]*$/.test(word ?? "");
  const isValue = (word: string | undefined): boolean => word !== undefined && !/^(--?[A-Za-z]|[;&|\n]+$)/.test(word);
  return words
    .flatMap((word, at) => {
      if (isOption(words[at - 1]) && isValue(word)) return [];
      const setting = isOption(word) && isValue(words[at + 1]) ? `${word}=${words[at + 1]}` : word;
      return setting.includes("=") ? setting.replace(/^--?/, "") : setting;
    })
    .filter((setting) => !setting.includes(HIDDEN) && !/^[;&|\n]+$/.test(setting));
}

const settingsCache = new WeakMap<readonly string[], string[]>();

function cachedSettings({ command }: Order): string[] {
  const argv = command?.argv ?? [];
  if (!settingsCache.has(argv)) settingsCache.set(argv, settingsOf(argv));
  return settingsCache.get(argv) as string[];
}

/**
 * Gives a function that names a command by the arguments in which it differs from its like: those among these orders
 * with its script and its tag. One with a name of its own, or with no like here, keeps the name that it has.
 */
export function namesAmong(orders: readonly Order[]): <T extends Order>(order: T) => T {
  const isUnnamed = ({ kind, command }: Order): boolean => kind === "command" && !command?.fixedName;
  const keyOf = ({ workload, tag }: Order): string => `${workload}\0${tag}`;
  const shared = new Map(
    [...grouped(orders.filter(isUnnamed), keyOf)].map(([key, like]) => [
      key,
      like.map(cachedSettings).reduce((common, settings) => common.filter((each) => settings.includes(each))),
    ]),
  );
  return (order) => {
    const common = isUnnamed(order) ? shared.get(keyOf(order)) : undefined;
    if (!common) return order;
    const own = cachedSettings(order).filter((each) => !common.includes(each) && !each.endsWith(order.workload));
    if (own.length === 0) return order.name ? order : { ...order, name: order.workload };
    return { ...order, name: printable([order.workload, ...own].join(" ")).slice(0, NAME_LENGTH) };
  };
}
