// A replay is of one machine. Readings of several would pass for one machine's, so they are refused.
import { UserError } from "../../core/errors.ts";
import { printable } from "../../core/strings.ts";
import { HEAD_BYTES, type LogFile, rewritten } from "./file.ts";
import { scanLines, textOf } from "./lines.ts";
import type { Log } from "./log.ts";

/** How tools that run a command on many machines mark each line: pdsh and clush, srun -l, parallel --tag, mpirun, kubectl. */
export const HOST_PREFIX: RegExp =
  /^\uFEFF?(?:([A-Za-z][\w.@-]*): ?| *([\d.]+): |([\w.@-]+)\t(?=[^\t]*, [^\t]*$)|\[(\d+,\d+)\]<std\w+>: ?|\[(pod\/\S+)\] )/;
/** What those tools say themselves, and what a host says that gave no reading. */
const NO_READING = /^(pdsh@|clush:|srun:)|^\S+ (ssh|bash|sh|Warning):/;
const LINES_TO_TELL_BY = 50;
/** No machine gets another card or another name in less. */
const LEAST_CHANGE_MS = 10_000;

export const HOST_COLUMN: RegExp = /^(host|node|machine|server|instance|pod)(_?name|_id)?$/;

export function severalMachines(file: LogFile, sign: string): UserError {
  return new UserError(
    `${file.name} holds the readings of several machines (${printable(sign).slice(0, 200)}), and a replay is of one. Pick one machine's lines first, with grep or jq.`,
  );
}

const prefixOf = (line: string): RegExpExecArray | null => HOST_PREFIX.exec(line);

/** The log without a host's name before each line, and that name. `isLog` says whether a line starts a known format. */
export function withoutHostPrefix(
  file: LogFile,
  isLog: (line: string) => boolean,
): { file: LogFile; host: string | null } {
  const head = (file.text(0, HEAD_BYTES / 8).match(/[^\r\n]+/g) ?? []).slice(0, LINES_TO_TELL_BY);
  const marked = head.filter(prefixOf).length * 2 >= head.length;
  if (!marked || !head.some((line) => isLog(line.replace(HOST_PREFIX, "")))) return { file, host: null };
  let host: string | undefined;
  const copy = rewritten(file, (write) =>
    scanLines(file, (line) => {
      const text = textOf(line);
      if (NO_READING.test(text)) return;
      const [prefix = "", ...names] = prefixOf(text) ?? [];
      const rest = text.slice(prefix.length);
      const name = /^[\s"]*[\d<{=[]|[,;\t].*\d/.test(rest) ? names.find(Boolean) : undefined;
      host ??= name;
      if (name && name !== host) throw severalMachines(file, `${host} and ${name}`);
      write(rest + (line.ended ? "\n" : ""));
    }),
  );
  return { file: copy, host: host && /[a-z]|\./i.test(host) ? host : null };
}

/** Looks at some readings, in the order of the file. One machine may have had a card replaced, but never gets it back. */
export function requireOneMachine(file: LogFile, log: Log, positions: readonly number[]): void {
  const vias = new Set(positions.flatMap((position) => log.viaAt?.(position) ?? []));
  if (vias.size > 1) throw severalMachines(file, [...vias].join(" and "));
  const readings = positions.flatMap((position) => {
    const { gpus, host } = log.at(position);
    const uuids = gpus.filter(({ id }) => id.startsWith("GPU-"));
    const marks = uuids.length > 0 ? uuids : host.name === null ? [] : [{ id: host.name, index: -1 }];
    return marks.length > 0 ? { marks, timeMs: log.timeAt(position) } : [];
  });
  const gone = new Set<string>();
  for (const [at, now] of readings.entries()) {
    const before = readings[at - 1];
    if (!before || now.marks.some(({ id }) => before.marks.some((old) => old.id === id))) continue;
    const old = before.marks.find(({ index }) => index === now.marks[0]?.index)?.id;
    const { id = "" } = now.marks[0] ?? {};
    if (old === undefined) continue;
    if (gone.has(id) || (now.timeMs ?? 0) - (before.timeMs ?? 0) < LEAST_CHANGE_MS)
      throw severalMachines(file, `${old} and ${id}`);
    gone.add(old);
  }
}
