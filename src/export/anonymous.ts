// Takes out what says whose machine it is. Results keep gaining fields, so every string is looked at, wherever it is.
import { basename } from "node:path";
import type { Result } from "../core/result.ts";
import { redact } from "../core/secrets.ts";
import { answerOf } from "../core/why.ts";

export interface Identity {
  /** Names to take out besides those that the document gives away itself. */
  hosts: readonly string[];
  users: readonly string[];
  /** Part of every stand-in, so that two machines' exports are not taken for one machine's. */
  salt: string;
}

type Kind = "host" | "user" | "path" | "command" | "serial";

const KIND_OF_KEY: [RegExp, Kind][] = [
  [/^(host|hostname|machine\.name|host\.name)$/i, "host"],
  [/^user(name)?$/i, "user"],
  [/^command$/i, "command"],
  [/^serial$/, "serial"],
];
/** These hold one of our own words. A host that is called "gpu" or "cuda" must not change them. */
const VOCABULARY =
  /^(id|status|kind|engine|workload|vendor|dtype|headline|endedBy|limitedBy|gpuScope|method|verdict|cause|rule|throttleReasons)$/;
const TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;

const WORD = String.raw`[\p{L}\p{N}]`;
/** The rest of a path, which goes on past a space while the next word has a slash too. It leaves a full stop alone. */
const TAIL = String.raw`(?:[^\s"'\x60<>|]| (?=[^\s/\\"']+[/\\]))*(?<![.,:;)\]])`;
const HEX = "[0-9a-fA-F]";
const PATHS = [
  String.raw`(?<=["'\x60])~?/[^"'\x60]+(?=["'\x60])`,
  String.raw`(?<!${WORD}|[%)])(?:(?:~\w*|\.\.?)?/(?=[^\s])|[A-Za-z]:\\)${TAIL}(?<!^/|\s/)`,
  String.raw`(?<![\p{L}\p{N}_./-])(?!docs/)(?:[\p{L}\p{N}_.-]+/)+[\p{L}\p{N}_.-]+\.[A-Za-z]\w{0,11}(?!\w)`,
];
const UUID = `(?:(?:GPU|MIG)-)*${HEX}{8}(?:-${HEX}{4}){3}-${HEX}{12}|(?:GPU|MIG)-${HEX}{4}(?:-?${HEX})*`;
const PCI = String.raw`${HEX}{4,8}:${HEX}{2}:${HEX}{2}(?:\.[0-7])?(?!\d)|(?<!${HEX}|\d:)${HEX}{2}:${HEX}{2}\.[0-7](?!\d)`;

const literally = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
const anyOf = (texts: readonly string[]): string =>
  texts
    .toSorted((a, b) => b.length - a.length)
    .map(literally)
    .join("|") || "(?!)";

function gather(value: unknown, key: string, parent: string, learn: (text: string, kind: Kind) => void): void {
  if (typeof value === "string") {
    const kind = KIND_OF_KEY.find(([keys]) => keys.test(key) || keys.test(`${parent}.${key}`))?.[1];
    if (kind) learn(value, kind);
    else if (key === "levels") return;
    else if (/^~?\/./.test(value) || key === "data") learn(value, "path");
    for (const [, user = ""] of value.matchAll(/\/(?:home|Users)\/([\w.-]*\w)/g)) learn(user, "user");
  } else if (Array.isArray(value)) for (const item of value) gather(item, key, parent, learn);
  else if (value && typeof value === "object") {
    const { kind, workload, name, params = {} } = value as Partial<Result>;
    const words = kind === "command" ? Object.values(params).filter((each) => Number.isNaN(Number(each))) : [];
    if (kind === "command")
      for (const text of [workload, name, ...words]) if (typeof text === "string") learn(text, "command");
    for (const [name, item] of Object.entries(value)) gather(item, name, key, learn);
  }
}

/** A process's name may be any text, so all that stands before its PID goes, back to the words that bring it in. */
function withoutProcesses(text: string): string {
  if (!/\bpid\b/i.test(text)) return text;
  return text
    .replace(/\bpid='?[^,]*, name=[^,]*/g, "a process")
    .replace(/(^.*?in use: |, )?.*?\((?:host )?PID \d+\)/gsy, "$1a process")
    .replace(/\b(pid)[ =:]*\d+(?: \([^)]*\))?/gi, "$1 hidden");
}

/** What a command printed may be anything, so only its cause and its figures stay. */
function withoutOwnWords(value: object): object {
  const { kind, command, answer, output, reason } = value as Partial<Result>;
  if (kind !== "command" || !command) return value;
  const attempts = command.attempts?.map((attempt) => ({ ...attempt, reason: attempt.cause }));
  return {
    ...value,
    command: { ...command, attempts },
    output: output && { ...output, lastLine: null },
    answer: answer && answerOf({ cause: answer.cause, kind: answer.kind, message: answer.cause, rank: answer.rank }),
    reason: answer && reason?.includes(answer.message) && answer.cause !== "unknown" ? answer.cause : reason,
  };
}

function knownNames(document: unknown, { hosts, users }: Identity): Map<string, Kind> {
  const known = new Map<string, Kind>();
  const learn = (text: string, kind: Kind): void => {
    // These are the same on every machine, and are words too.
    if (/^(\s*|root|localhost|synthetic|generated)$/.test(text) || known.has(text)) return;
    known.set(text, kind);
    if (kind === "host")
      for (const form of [text.toLowerCase(), text.replace(/^([^.]*[^\d.][^.]*)\..*/s, "$1")]) learn(form, kind);
    if (kind === "path" && /\.\w+$/.test(text)) learn(basename(text), kind);
  };
  gather(document, "", "", learn);
  for (const host of hosts) learn(host, "host");
  for (const user of users) learn(user, "user");
  return known;
}

/** A copy in which each name has one stand-in throughout, so that two GPUs, machines or files are still two. */
export function anonymized<T>(document: T, identity: Identity): T {
  const known = knownNames(document, identity);
  const names = [...known.keys()];
  const folders = names.filter((name) => known.get(name) === "path" && name.includes("/"));
  const patterns = `(?<path>(?:${anyOf(folders)})${TAIL}|${PATHS.join("|")})|(?<gpu>${UUID})|(?<pci>${PCI})`;
  const hosts = anyOf(names.filter((name) => known.get(name) === "host"));
  const login = String.raw`(?<![\w.-])(?<user>[\w.-]+)(?=@(?:${hosts}|[\w-]+\.[a-z]))`;
  const inDomain = String.raw`(?<!${WORD})(?<host>(?:${hosts})(?:\.[a-z][a-z\d-]*)*)(?!${WORD})`;
  const withoutNames = new RegExp(patterns, "gu");
  const withNames = new RegExp(`${patterns}|${login}|${inDomain}|(?<!${WORD})(?:${anyOf(names)})(?!${WORD})`, "gu");

  const standIns = new Map<string, string>();
  const counts: Record<string, number> = {};
  const standIn = (found: string, ...rest: unknown[]): string => {
    const groups = Object.entries(rest.at(-1) as Record<string, string | undefined>);
    const kind = groups.find(([, text]) => text !== undefined)?.[0] ?? known.get(found) ?? "name";
    if (!standIns.has(found)) {
      counts[kind] = (counts[kind] ?? 0) + 1;
      standIns.set(found, `${kind}-${identity.salt}-${counts[kind]}`);
    }
    return standIns.get(found) as string;
  };
  const scrubbed = (text: string, ours: boolean): string =>
    withoutProcesses(ours ? text : redact(text)).replace(ours ? withoutNames : withNames, standIn);

  const copy = (value: unknown, key: string): unknown => {
    if (/^pids?$/i.test(key)) return null;
    if (key === "argv") return ["hidden"];
    if (typeof value === "string") {
      if (TIME.test(value) || (key === "levels" && /^[A-Za-z0-9+/]{8,}=*$/.test(value))) return value;
      if (known.get(value) === "command" && !VOCABULARY.test(key)) return standIn(value, {});
      return scrubbed(value, VOCABULARY.test(key) && /^[a-z0-9-]+$/.test(value));
    }
    if (Array.isArray(value)) return value.map((item) => copy(item, key));
    if (!value || typeof value !== "object") return value;
    return Object.fromEntries(
      Object.entries(withoutOwnWords(value)).map(([name, item]) => [
        /^[a-z]+$|^p95$/i.test(name) ? name : scrubbed(name, false),
        copy(item, name),
      ]),
    );
  };
  return copy(document, "") as T;
}
