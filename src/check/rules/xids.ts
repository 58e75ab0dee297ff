// A card's Xid errors, from the driver's events and the kernel's log.
import type { Finding } from "../../core/check.ts";
import { countOf, type LogEvent, resetAfter, slotOf } from "../../core/fault-record.ts";
import { finding, note } from "../../core/finding.ts";
import { grouped } from "../../core/pairing.ts";
import type { Gpu } from "../../core/reading.ts";
import { plural } from "../../core/strings.ts";
import { causeIn } from "../../telemetry/faults/messages.ts";
import { explainXid, SEVERITY } from "../../text/xid.ts";
import type { CardRule } from "../evidence.ts";

const RECOVERY_CHANGED = 154;
const ROW_MARKED = 63;
/** The driver raises this when any process with work on the GPU is killed, ours too. */
const CLEAN_UP = 45;

/** What shows that an error is over, if anything. A recovery action of None alone is only the default. */
function clearedBy(event: LogEvent, gpu: Gpu, log: readonly LogEvent[]): string | null {
  if (gpu.status !== "ok") return null;
  const reset = resetAfter(event, log);
  if (reset) return reset;
  const change = log
    .slice(log.indexOf(event))
    .findLast(({ code, address }) => code === RECOVERY_CHANGED && address === event.address);
  const askedNoMore = change && (gpu.recoveryAction === "none" || /to 0x0 \(None\)/.test(change.line));
  if (askedNoMore && /Reset|Reboot/.test(change.line)) return "the driver asked for one, and no longer does";
  const applied = event.code === ROW_MARKED && (gpu.remappedRows ?? gpu.retiredPages)?.pending === false;
  return applied ? "no row waits to be remapped" : null;
}

function graded(code: number, when: string, line?: string): Finding {
  const { words, advice, grade, fromProgram } = explainXid(code, line);
  if (grade !== "note") return finding("xid", grade, `${words}, ${when}; none is expected.`, advice);
  return note("xid", `${words}, ${when}. ${fromProgram ? "A program caused it" : "It is no fault"}.`);
}

const severityOf = ({ verdict }: Finding): number =>
  SEVERITY[verdict === "fail" || verdict === "warn" ? verdict : "note"];

/** The log may have lost an error, and still have the clean-ups that name it. */
function withCauses(own: readonly LogEvent[]): { code: number; event: LogEvent }[] {
  return own.flatMap((event) => {
    if (event.code !== CLEAN_UP) return { code: event.code ?? 0, event };
    const cause = causeIn(event.line);
    return cause === null || own.some(({ code }) => code === cause) ? [] : { code: cause, event };
  });
}

export const xids: CardRule = ({ gpu }, { check, record }) => {
  if (gpu.vendor !== "nvidia") return [];
  const log = record?.log ?? [];
  const own = withCauses(log.filter(({ kind, address }) => kind === "xid" && address === slotOf(gpu.pciAddress)));
  const isNew = ({ line }: LogEvent): boolean =>
    !check.passive && check.recordBefore?.log?.every((old) => old.line !== line) === true;
  const found = new Map<number, Finding>();
  const add = (code: number, one: Finding): void => {
    if (severityOf(one) >= severityOf(found.get(code) ?? one)) found.set(code, one);
  };
  for (const { code, time } of gpu.xids ?? []) {
    const watched = check.passive || Date.parse(time) >= Date.parse(check.startedAt);
    if (watched && code !== CLEAN_UP && !own.some((each) => each.code === code && isNew(each.event)))
      add(code, graded(code, check.passive ? "while it was watched" : "during the check"));
  }
  const judged = own.map((each) => {
    const { grade } = explainXid(each.code, each.event.line);
    const cleared = grade === "note" || isNew(each.event) ? null : clearedBy(each.event, gpu, log);
    return { ...each, grade, cleared };
  });
  for (const alike of grouped(judged, ({ code, grade, cleared }) => `${code} ${grade} ${cleared}`).values()) {
    const { code, event, cleared } = alike.at(-1) ?? alike[0];
    const lines = event.code === code ? countOf(alike.map((each) => each.event)) : 1;
    const where = `${lines > 1 ? `in ${plural(lines, "line")} of` : "in"} the kernel log`;
    if (cleared)
      add(code, note("xid", `${explainXid(code).words}, ${where}. A reset has since cleared it: ${cleared}.`));
    else add(code, graded(code, isNew(event) ? "during the check" : where, event.line));
  }
  if (found.size > 0) return [...found.values()];
  if (record?.log && gpu.pciAddress) return [finding("xid", "pass", "No Xid error in the kernel log.")];
  if (check.passive) return [];
  return [
    gpu.xids
      ? finding("xid", "pass", "No Xid error during the check.")
      : finding("xid", "not-judged", "Xid errors could not be watched."),
  ];
};
