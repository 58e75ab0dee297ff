// What a queued command prints, followed for as long as its page is open.
import { setTimeout as delay } from "node:timers/promises";
import { UserError } from "../../core/errors.ts";
import { harmless, omittedLine } from "../../text/command.ts";
import type { Session } from "../keys/session.ts";
import type { Output } from "./state.ts";

const FIRST_BYTES = 128 * 1024;
const KEPT_LINES = 1000;
const LINE_LENGTH = 2000;
const POLL_MS = 500;

/** A progress bar returns to the start of its line, and only what it wrote last is seen. */
function shown(line: string): { text: string } {
  const text = harmless(line).split("\r").findLast(Boolean) ?? "";
  return { text: text.replaceAll("\t", "    ").slice(0, LINE_LENGTH) };
}

export async function followOutput({ store, jobs }: Session, id: string): Promise<void> {
  if (store.state.output?.id === id) return;
  let output: Output = { id, lines: [], cut: false, ended: false };
  let [offset, unfinished] = [-FIRST_BYTES, ""];
  const isWanted = (): boolean => {
    const { page } = store.state;
    return store.state.output === output && (page?.kind === "job" || page?.kind === "output") && page.id === id;
  };
  const show = (change: Partial<Output>): void => {
    if (store.state.output !== output) return;
    output = { ...output, ...change };
    store.set({ output });
  };
  store.set({ output });
  while (jobs && isWanted() && !output.ended) {
    try {
      const { text, omittedBytes, nextOffset, ended } = await jobs.runs.readLog(id, offset);
      const whole = unfinished ? output.lines.slice(0, -1) : output.lines;
      const fresh = `${unfinished}${omittedBytes > 0 ? omittedLine(omittedBytes) : ""}${text}`.split("\n");
      unfinished = (fresh.pop() ?? "").slice(-2 * LINE_LENGTH);
      const lines = [...whole, ...[...fresh.slice(-KEPT_LINES - 1), ...(unfinished ? [unfinished] : [])].map(shown)];
      const cut = output.cut || lines.length > KEPT_LINES || (offset < 0 && nextOffset > FIRST_BYTES);
      if (text || ended !== output.ended || output.problem)
        show({ lines: lines.slice(-KEPT_LINES), cut, ended, problem: undefined });
      offset = nextOffset;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      show({ problem: error.message });
    }
    await delay(POLL_MS);
  }
  if (store.state.output === output && !output.ended) store.set({ output: null });
}
