// What a card has on record of its memory. Small counts are ordinary: healthy cloud cards show thousands of corrected errors.
import type { Finding, Verdict } from "../../core/check.ts";
import { finding } from "../../core/finding.ts";
import { plural } from "../../core/strings.ts";
import { type CardRule, rise } from "../evidence.ts";

/** `rise` is DCGM's limit on single-bit errors in one watch. */
const CORRECTED = { rise: 10, sinceLoad: 10_000, ever: 1_000_000 };
/** `most` and the two limits on pages are DCGM's. A bank has eight spare rows. */
const ROWS = { most: 512, uncorrectable: 8, all: 100 };
const PAGES = { most: 63, doubleBit: 15 };

const REPLACE = "Have the card replaced.";
const WEARING =
  "Its memory is wearing. Run `gpubench-tui run memtest`, and tell the provider if the count goes on rising.";
const APPLY = "Reset the GPU, or restart the machine, to apply it.";

/** The first case that holds. */
function firstOf(
  rule: string,
  cases: readonly [holds: unknown, Verdict, message: string, advice?: string][],
): Finding[] {
  const [, verdict, message, advice] = cases.find(([holds]) => holds) ?? [];
  return verdict && message ? [finding(rule, verdict, message, advice)] : [];
}

export const ecc: CardRule = ({ gpu: { ecc: counts, remappedRows, vendor } }) => {
  const [recent, ever] = [counts?.uncorrectedVolatile ?? null, counts?.uncorrectedLifetime ?? 0];
  const errors = (count: number | null): string =>
    plural(count ?? 0, `uncorrectable ${vendor === "amd" ? "RAS" : "memory"} error`);
  const rows = remappedRows?.uncorrectable
    ? `, and ${plural(remappedRows.uncorrectable, "row")} remapped for them`
    : "";
  return firstOf("ecc", [
    [
      recent,
      "fail",
      `${errors(recent)} since the driver loaded; none is expected.`,
      "It has lost data. Reset the GPU; if errors come back, have the card replaced.",
    ],
    [
      ever,
      "warn",
      `${errors(ever)} earlier in its life${rows}; none is expected.`,
      "Its memory has failed before. Watch for more.",
    ],
    [recent === null, "not-judged", counts?.enabled === false ? "ECC is off." : "It reports no ECC counts."],
    [true, "pass", "No uncorrectable memory errors."],
  ]);
};

export const correctedErrors: CardRule = ({ gpu, before }) => {
  const [recent, ever] = [gpu.ecc?.correctedVolatile ?? null, gpu.ecc?.correctedLifetime ?? 0];
  const risen = rise(before.ecc?.correctedVolatile, recent);
  const errors = (count: number | null): string => plural(count ?? 0, "corrected memory error");
  return firstOf("ecc-corrected", [
    [
      risen >= CORRECTED.rise,
      "warn",
      `${errors(risen)} during the check; under ${CORRECTED.rise} is expected.`,
      WEARING,
    ],
    [
      (recent ?? 0) >= CORRECTED.sinceLoad,
      "warn",
      `${errors(recent)} since the driver loaded; under ${CORRECTED.sinceLoad} is expected.`,
      WEARING,
    ],
    [ever >= CORRECTED.ever, "warn", `${errors(ever)} in its life; under ${CORRECTED.ever} is expected.`, WEARING],
    [recent !== null, "pass", `${errors(recent)} since the driver loaded, and ${ever} in its life.`],
  ]);
};

export const remappedRows: CardRule = ({ gpu: { remappedRows: rows }, before }) => {
  if (!rows) return [];
  const [lost, all] = [rows.uncorrectable ?? 0, (rows.uncorrectable ?? 0) + (rows.correctable ?? 0)];
  const risen =
    rise(before.remappedRows?.correctable, rows.correctable) +
    rise(before.remappedRows?.uncorrectable, rows.uncorrectable);
  const counts = `${plural(all, "memory row")} remapped, ${lost} of them for uncorrectable errors.`;
  return firstOf("row-remap", [
    [rows.failed, "fail", "A bad memory row could not be remapped.", `It has no spare for that row. ${REPLACE}`],
    [lost >= ROWS.most, "fail", counts, REPLACE],
    [rows.pending, "warn", "A bad memory row is waiting to be remapped.", APPLY],
    [risen, "warn", `${plural(risen, "memory row")} remapped during the check.`, WEARING],
    [lost >= ROWS.uncorrectable || all >= ROWS.all, "warn", counts, WEARING],
    [rows.failed !== null, "pass", "No memory row is waiting for a remap, or has failed one."],
  ]);
};

export const retiredPages: CardRule = ({ gpu: { retiredPages: pages }, before }) => {
  if (!pages) return [];
  const [lost, all] = [pages.doubleBit ?? 0, (pages.doubleBit ?? 0) + (pages.singleBit ?? 0)];
  const risen =
    rise(before.retiredPages?.singleBit, pages.singleBit) + rise(before.retiredPages?.doubleBit, pages.doubleBit);
  const counts = `${plural(all, "memory page")} retired, ${lost} of them for double-bit errors.`;
  return firstOf("retired-pages", [
    [all >= PAGES.most, "fail", counts, `It can retire no more. ${REPLACE}`],
    [pages.pending, "warn", "A bad memory page is waiting to be retired.", APPLY],
    [risen || lost >= PAGES.doubleBit, "warn", counts, WEARING],
    [true, "pass", counts],
  ]);
};

export const repairs: CardRule = ({ gpu: { details } }) => [
  ...firstOf("memory-repair", [
    [details?.unrepairableMemory, "fail", "The driver says that its memory is beyond repair.", REPLACE],
    [
      details?.sramThresholdExceeded,
      "fail",
      "It has had more uncorrectable SRAM errors than NVIDIA allows a card.",
      REPLACE,
    ],
    [details?.repairPending, "warn", "A spare memory channel or TPC is waiting to take over.", APPLY],
  ]),
  ...firstOf("inforom", [
    [
      details?.inforomValid === false,
      "fail",
      "Its InfoROM, which keeps its record of errors, is corrupt.",
      "Power the machine off and on. If it stays so, the provider has to flash it.",
    ],
    [details?.inforomValid, "pass", "Its InfoROM is sound."],
  ]),
];
