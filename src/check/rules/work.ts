// Whether a stage's work ended well, and whose fault it is when it did not.
import type { Finding, Verdict } from "../../core/check.ts";
import { finding } from "../../core/finding.ts";
import type { Result } from "../../core/result.ts";
import { type Evidence, verifiedRate } from "../evidence.ts";
import type { OpenCheck } from "../open-check.ts";
import type { Stage } from "../stages/list.ts";
import type { StageName } from "../stages/names.ts";
import { COOLING, RESET } from "./advice.ts";

const SOFTWARE =
  "This is a fault of the machine's software. See that the driver and CUDA's libraries are whole, and of versions that go together.";
const ONE_CARD =
  "The same software works on the other cards. See `nvidia-smi -q -d COMPUTE` and `sudo dmesg`, then reset this one.";
const FROM_OUTSIDE =
  "That says nothing of the card. Check again; if the machine went down under the load, suspect its power supply.";

/** It was ended by something that is no fault of this machine's GPUs. */
export function wasInterrupted({ status, problem }: Result): boolean {
  return status === "stopped" || problem === "killed" || problem === "runner-died" || problem === "out-of-memory";
}

const blamesSoftware = ({ status, problem }: Result): boolean =>
  status === "failed" && (problem === "software" || problem === "crashed");

/** Libraries are the same for every card, so their fault shows on each that was tried. */
function machineSoftware(name: StageName, { gpus }: Evidence): Result | undefined {
  const tried = gpus
    .flatMap(({ results }) => results[name] ?? [])
    .filter((each) => each.status !== "skipped" && !wasInterrupted(each));
  return tried.every(blamesSoftware) ? tried[0] : undefined;
}

export function softwareFindings(name: StageName, evidence: Evidence): Finding[] {
  const result = machineSoftware(name, evidence);
  return result
    ? [finding("software", "fail", `The ${result.engine} engine does not work here. ${result.reason}`, SOFTWARE)]
    : [];
}

export function workFindings(name: StageName, stage: Stage, result: Result, evidence: Evidence): Finding[] {
  const { status, problem, reason } = result;
  const what = stage.activity.replace(/^./, (letter) => letter.toUpperCase());
  const said = (verdict: Verdict, words: string, advice?: string): Finding[] => [
    finding(name, verdict, `${what} ${words}`, advice),
  ];
  if (status === "skipped") return problem === "left-out" ? [] : said("not-judged", `were not tried. ${reason}`);
  if (status === "stopped") return said("not-judged", "did not finish: the check was stopped.");
  if (wasInterrupted(result)) return said("not-judged", `did not finish. ${reason}`, FROM_OUTSIDE);
  if (status === "wrong")
    return said("fail", `gave wrong values. ${reason}`, stage.whenWrong ?? `The card corrupts data. ${RESET}`);
  if (machineSoftware(name, evidence))
    return said("not-judged", "could not run, through a fault of the machine's software.");
  if (stage.usersSoftware && (blamesSoftware(result) || problem === "deadline"))
    return said("warn", `did not start. ${reason}`, `That says nothing of the cards. ${stage.whenFailed}`);
  if (status === "failed") {
    const software = stage.scope === "card" ? ONE_CARD : SOFTWARE;
    const advice = problem === "too-hot" ? COOLING : blamesSoftware(result) ? software : (stage.whenFailed ?? RESET);
    return said("fail", `did not finish. ${reason}`, advice);
  }
  if (result.device.kind !== "gpu") return said("fail", "ran on the CPU, and not on the GPU.", "Check the driver.");
  if (verifiedRate(result) === null) return said("fail", "ended with no verified work.", RESET);
  return stage.whenRight ? said("pass", stage.whenRight(result)) : [];
}

export function deletedResults({ jobs }: OpenCheck, results: readonly Result[]): Finding[] {
  const stages = new Set(jobs.flatMap(({ id, stage }) => (results.some((result) => result.id === id) ? [] : stage)));
  const message = `Results of its stages have been deleted: ${[...stages].join(", ")}.`;
  return stages.size > 0 ? [finding("results", "not-judged", message, "Run the check again.")] : [];
}
