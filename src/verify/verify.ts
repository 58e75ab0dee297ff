import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { MachineView } from "../bench/place/place.ts";
import { messageOf } from "../core/errors.ts";
import { openVerifyContext, type ProgramOutput } from "./context.ts";
import type { Entry, Finding, Step } from "./finding.ts";
import { type Scope, stepsFor } from "./steps.ts";

const NOT_STARTED: Finding = { status: "not-run", detail: "It was not started." };

/**
 * Takes every step, whatever became of those before, until `over` fires. `onProgress` gets the whole list after each
 * step, with those still to come as not run, so a machine that hangs leaves a true report.
 */
export async function verify(
  scope: Scope,
  view: MachineView,
  over: AbortSignal,
  onProgress: (entries: readonly Entry[], latest: Entry) => void,
): Promise<Entry[]> {
  const stateDir = mkdtempSync(join(tmpdir(), "gpubench-tui-verify-"));
  let raw: ProgramOutput[] = [];
  const entryOf = ({ section, name }: Step, finding: Finding): Entry => ({
    section,
    name,
    ...finding,
    seconds: 0,
    raw: [],
  });
  try {
    const steps = await stepsFor(
      scope,
      view,
      openVerifyContext(stateDir, over, (ran) => raw.push(ran)),
    );
    const entries = steps.map((step) => entryOf(step, NOT_STARTED));
    for (const [at, step] of steps.entries()) {
      if (over.aborted) break;
      const startedMs = performance.now();
      raw = [];
      const finding = await step.run().catch((error): Finding => ({ status: "fail", detail: messageOf(error) }));
      const entry = { ...entryOf(step, finding), seconds: Math.round(performance.now() - startedMs) / 1000, raw };
      entries[at] = entry;
      onProgress(entries, entry);
    }
    return entries;
  } finally {
    rmSync(stateDir, { recursive: true, force: true, maxRetries: 5 });
  }
}
