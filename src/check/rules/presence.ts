// Whether the GPUs and their driver are there, answer, and are free.
import { closest } from "fastest-levenshtein";
import type { Finding } from "../../core/check.ts";
import { finding, note } from "../../core/finding.ts";
import type { Notice } from "../../core/reading.ts";
import { plural } from "../../core/strings.ts";
import { plainName } from "../../results/card-list.ts";
import { sameCard } from "../../results/cards.ts";
import { lostWords, recovery } from "../../text/gpu-state.ts";
import { type CardRule, type Evidence, isOnlyLogged, type MachineRule, verifiedRate } from "../evidence.ts";
import { RESET } from "./advice.ts";

export const present: CardRule = ({ gpu }, { check }) => {
  if (gpu.recoveryAction === "restart-container")
    return [finding("present", "not-judged", "This container can no longer reach it.")];
  if (gpu.status === "lost")
    return [finding("present", "fail", `${lostWords(gpu, "The GPU is lost")}.`, recovery(gpu)?.advice ?? RESET)];
  if (gpu.status === "stale") return [finding("present", "fail", "Its driver has stopped answering.", RESET)];
  if (gpu.status === "asleep") return [finding("present", "not-judged", "It is asleep, and reading it would wake it.")];
  return check.passive && gpu.memoryTotalBytes !== null ? [finding("present", "pass", "Its driver answers.")] : [];
};

export const inUse: CardRule = ({ inUse, results }, { check }) => {
  const joined = Object.values(results).some(({ telemetry }) => telemetry?.otherProcesses);
  if (inUse === undefined && !joined) return [];
  const loaded = verifiedRate(results.compute) !== null;
  const advice = `Check again when it is free${check.force || loaded ? "" : ", judge its record with --passive, or load it anyway with --force"}.`;
  return [
    finding(
      "in-use",
      loaded ? "warn" : "not-judged",
      `It was in use: ${inUse ?? "another process came during the check"}.`,
      advice,
    ),
  ];
};

export const recoveryAction: CardRule = ({ gpu }) => {
  const asked = recovery(gpu);
  if (asked)
    return [
      finding(
        "recovery",
        asked.tone === "bad" ? "fail" : "warn",
        asked.tone === "bad" ? `It ${asked.words}.` : `The driver asks for a recovery: ${asked.words}.`,
        asked.advice,
      ),
    ];
  return gpu.recoveryAction === "none" ? [finding("recovery", "pass", "The driver asks for no reset.")] : [];
};

export const queries: CardRule = ({ gpu: { failedQueries } }) => {
  if (!failedQueries) return [];
  const advice =
    "A card whose firmware has stopped answering does this. Look for Xid lines in `sudo dmesg`, and reset it.";
  return [
    finding("readings", "warn", `The driver gives errors when asked for its ${failedQueries.join(", ")}.`, advice),
  ];
};

export const onlyLogged: MachineRule = ({ gpus, record, check }) =>
  record?.saved && gpus.every(({ gpu }) => isOnlyLogged(gpu)) && check.before.notices.length === 0
    ? [
        finding(
          "readings",
          "not-judged",
          "A kernel log has no readings, such as ECC counts, clocks or the list of GPUs.",
          "`nvidia-smi -q` has them.",
        ),
      ]
    : [];

export const persistence: MachineRule = ({ gpus }) => {
  if (!gpus.some(({ gpu }) => gpu.details?.persistenceMode === false)) return [];
  return [
    note(
      "persistence",
      "Persistence mode is off, so each program waits for the driver to start.",
      "`sudo nvidia-smi -pm 1` turns it on.",
    ),
  ];
};

export const gpuCount: MachineRule = ({ check: { expectGpus, hiddenIds, before }, gpus, record }) => {
  const hidden = `The check left ${plural(hiddenIds.length, "GPU")} alone, which CUDA_VISIBLE_DEVICES, its ROCm equivalent or this container hides.`;
  const findings = hiddenIds.length > 0 ? [finding("hidden", "not-judged", hidden)] : [];
  if (expectGpus === null) return findings;
  const cut = before.notices.some(({ code }) => code === "cut-short");
  if (cut || (record?.saved && !before.notices.some(({ kind }) => kind === "fault") && before.gpus.every(isOnlyLogged)))
    return [finding("gpu-count", "not-judged", "This file does not list all the GPUs.")];
  const latest = before.gpus
    .filter((gpu) => !isOnlyLogged(gpu))
    .map((first) => gpus.find(({ gpu }) => gpu.id === first.id)?.gpu ?? first);
  const usable = latest.filter(({ id, status }) => status !== "lost" && !hiddenIds.includes(id));
  // Slurm counts each compute partition of an AMD card as a GPU.
  const partitions = usable.reduce((sum, { rocm }) => sum + (rocm?.partitions ?? 1), 0);
  const found = partitions === expectGpus ? partitions : usable.length;
  const verdict = found < expectGpus ? "fail" : found > expectGpus ? "warn" : "pass";
  const advice =
    "Compare `lspci` with `nvidia-smi -L`: a card may have dropped off the bus, or not have been passed to this container.";
  return [
    ...findings,
    finding("gpu-count", verdict, `${plural(found, "GPU")} found, and ${expectGpus} expected.`, advice),
  ];
};

/** One file may serve several kinds of machine, and a slip in it says nothing of this one, so the verdict stays. */
export const unusedCards: MachineRule = ({ check: { rules, before } }) => {
  const names = [...new Set(before.gpus.flatMap(({ name }) => (name ? plainName(name) : [])))];
  const unused = Object.keys(rules.cards).filter(
    (card) => names.length > 0 && !names.some((name) => sameCard(card, name)),
  );
  return unused.map((card) =>
    note(
      "rules-file",
      `Warning: the rules file's card "${card}" matches no GPU here, so its figures were not used. The nearest is "${closest(card, names)}".`,
      "Mend the name, or remove the card.",
    ),
  );
};

export function driverFindings(notices: readonly Notice[], { gpus, check }: Evidence): Finding[] {
  // A lost GPU's own row says so.
  const lostHaveRows = check.before.gpus.every(
    ({ id, status }) => status !== "lost" || gpus.some(({ gpu }) => gpu.id === id),
  );
  return [...new Map(notices.map((notice) => [notice.message, notice])).values()].flatMap(
    ({ kind, code, message, fix }) => {
      if (code === "impossible-reading") return note("readings", message);
      if (code === "cut-short" || code === "incomplete") return finding("report", "not-judged", message, fix);
      // It is waited for, and one that never starts has another notice by then.
      if (code === "driver-starting") return gpus.length > 0 ? [] : finding("driver", "not-judged", message, fix);
      if (kind === "info" || (code === "gpu-lost" && lostHaveRows && gpus.some(({ gpu }) => gpu.status === "lost")))
        return [];
      return kind === "fault" ? finding("driver", "fail", message, fix) : finding("no-gpu", "not-judged", message, fix);
    },
  );
}
