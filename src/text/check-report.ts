// A check's report in tables and words, for the terminal, the screen and the exports alike.
import type { CheckedDevice, CheckReport, Finding } from "../core/check.ts";
import { shortName } from "../core/device.ts";
import { grouped } from "../core/pairing.ts";
import { joined, known } from "../core/strings.ts";
import { formatNumber, formatRate, formatWhole, UNKNOWN } from "../core/units.ts";
import { gpuList, gpuNumber, VERDICT_TONE, WORST_FIRST, word } from "./check.ts";
import type { Fact, TextTable, Tone } from "./facts.ts";

type Column = [heading: string, cell: (device: CheckedDevice) => string | null];

const rate =
  (stage: string, unit: "FLOP/s" | "B/s"): Column[1] =>
  ({ figures }) =>
    known(figures[stage], (value) => formatRate(value, unit));

const COLUMNS: readonly Column[] = [
  [">Compute", rate("compute", "FLOP/s")],
  [">Memory", rate("memory", "B/s")],
  [">To GPU", rate("to-device", "B/s")],
  [
    "Link",
    ({ readings }) =>
      known(readings?.pcieWidth, (lanes) => `${known(readings?.pcieGeneration, (gen) => `Gen${gen} `) ?? ""}x${lanes}`),
  ],
  [">Clock", ({ readings }) => known(readings?.clockMhz, (mhz) => formatWhole(mhz, " MHz"))],
  [">Temp", ({ readings }) => known(readings?.maxTemperatureCelsius, (celsius) => formatWhole(celsius, "°C"))],
  [
    ">Power",
    ({ readings }) =>
      known(readings?.maxPowerWatts, (watts) =>
        joined(
          [formatWhole(watts, ""), known(readings?.powerLimitWatts, (limit) => formatWhole(limit, ""))],
          "/",
        ).concat(" W"),
      ),
  ],
];

/** A row for each GPU. A column that nothing is known of is left out. */
export function gpuTable({ devices }: CheckReport): TextTable {
  const columns = COLUMNS.filter(([, cell]) => devices.some((device) => cell(device) !== null));
  return {
    headings: [">GPU", "Name", "Verdict", ...columns.map(([heading]) => heading)],
    rows: devices.map((device) => [
      gpuNumber(device),
      shortName(device.name),
      { text: word(device.verdict), tone: VERDICT_TONE[device.verdict] },
      ...columns.map(([, cell]) => cell(device) ?? UNKNOWN),
    ]),
  };
}

export function pairMatrix({ devices, pairs }: CheckReport): (TextTable & { title: string }) | null {
  const linked = devices.filter(({ id }) => pairs.some(({ from, to }) => from === id || to === id));
  if (linked.length === 0) return null;
  const cell = (from: string, to: string): string => {
    const pair = pairs.find((each) => each.from === from && each.to === to);
    if (!pair) return from === to ? "-" : UNKNOWN;
    return (pair.direct ? "" : "*") + formatNumber(pair.bytesPerSecond / 1e9);
  };
  const footnote = pairs.some(({ direct }) => !direct) ? "; * goes through the host" : "";
  return {
    title: `Copies in GB/s, from the row's GPU to the column's${footnote}`,
    headings: [">GPU", ...linked.map(({ index }) => `>${index ?? "?"}`)],
    rows: linked.map((from) => [String(from.index ?? "?"), ...linked.map((to) => cell(from.id, to.id))]),
  };
}

/** What a provider needs to find each card. */
export function identityTable({ devices }: CheckReport): TextTable {
  return {
    headings: [">GPU", "Name", "Serial number", "UUID", "PCI address", "VBIOS", "Driver"],
    rows: devices.map(({ index, name, id, identity: its }) =>
      [String(index ?? "?"), name, its?.serial, id, its?.pciAddress, its?.vbiosVersion, its?.driverVersion].map(
        (value) => value ?? UNKNOWN,
      ),
    ),
  };
}

const rank = ({ verdict, note }: Finding): number =>
  WORST_FIRST.indexOf(verdict) + (verdict === "pass" && !note ? 1 : 0);

function factsOf({ rule, verdict, note, advice }: Finding, value: string, adviceGiven?: Set<string>): Fact[] {
  const repeated = advice !== null && adviceGiven?.has(advice);
  if (advice) adviceGiven?.add(advice);
  return [
    {
      label: `${note ? "note" : word(verdict)}: ${rule}`,
      value,
      tone: verdict === "pass" ? undefined : VERDICT_TONE[verdict],
    },
    ...(advice && !repeated ? [{ label: "", value: advice }] : []),
  ];
}

/** The worst first. */
export const findingFacts = (findings: readonly Finding[]): Fact[] =>
  findings.toSorted((a, b) => rank(a) - rank(b)).flatMap((finding) => factsOf(finding, finding.message));

type OnCard = { finding: Finding; device: CheckedDevice };

/** Cards with the same finding share a line. So do all cards when only its figures differ, which their rows have. */
function cardLines(devices: readonly CheckedDevice[]): { finding: Finding; value: string }[] {
  const all = devices.flatMap((device) => device.findings.map((finding) => ({ finding, device })));
  const kind = ({ finding }: OnCard): string =>
    `${finding.rule} ${rank(finding)} ${finding.message.replace(/\d[\d.,]*( [kMGTP](?=FLOP|B))?/g, "")}`;
  return [...grouped(all, kind).values()].flatMap((alike) => {
    const same = [...grouped(alike, ({ finding }) => finding.message).values()];
    const everywhere =
      devices.length > 1 &&
      alike.length === devices.length &&
      devices.every((device) => alike.some((each) => each.device === device));
    return (everywhere ? [alike] : same).map((group) => {
      const { finding, device } = group[0] as OnCard;
      const shared = same.length === 1 ? "All GPUs" : `All GPUs, such as ${gpuList([device])}`;
      return {
        finding,
        value: `${everywhere ? shared : gpuList(group.map((each) => each.device))}: ${finding.message}`,
      };
    });
  });
}

/** All but what simply passed, the worst first. Each piece of advice is given once. */
export function problemFacts({ findings, devices }: CheckReport): Fact[] {
  const adviceGiven = new Set<string>();
  return [...findings.map((finding) => ({ finding, value: finding.message })), ...cardLines(devices)]
    .filter(({ finding }) => finding.verdict !== "pass" || finding.note)
    .sort((a, b) => rank(a.finding) - rank(b.finding))
    .flatMap(({ finding, value }) => factsOf(finding, value, adviceGiven));
}

export interface CheckSection {
  title: string;
  tone: Tone;
  facts: Fact[];
}

/** Every finding: the machine's and then each GPU's, the worst first within each. */
export function allFindings({ findings, devices }: CheckReport): CheckSection[] {
  const worst = WORST_FIRST.find((verdict) => findings.some((finding) => finding.verdict === verdict));
  return [
    ...(worst ? [{ title: "This machine", tone: VERDICT_TONE[worst], facts: findingFacts(findings) }] : []),
    ...devices.map((device) => ({
      title: `${gpuList([device])} (${shortName(device.name)}): ${word(device.verdict)}`,
      tone: VERDICT_TONE[device.verdict],
      facts: findingFacts(device.findings),
    })),
  ];
}
