// The checks of several hosts in words.

import type { Finding, FleetReport, Verdict } from "../core/check.ts";
import { shortName } from "../core/device.ts";
import { grouped } from "../core/pairing.ts";
import { joined, plural } from "../core/strings.ts";
import { formatRate, UNKNOWN } from "../core/units.ts";
import { rulesWith, VERDICT_TONE, WORST_FIRST, word } from "./check.ts";
import type { TextTable, Tone } from "./facts.ts";

interface Said {
  text: string;
  tone?: Tone;
}

const said = (verdict: Verdict): Said => ({ text: word(verdict), tone: VERDICT_TONE[verdict] });
const isTrouble = ({ verdict }: Finding): boolean => verdict === "fail" || verdict === "warn";
const rate = (value: number | undefined, unit: "FLOP/s" | "B/s"): string =>
  value === undefined ? UNKNOWN : formatRate(value, unit);

/** A row for each GPU, and one for each host that has none to show. */
export function fleetTable({ hosts, devices }: FleetReport): TextTable {
  const rows = hosts.flatMap(({ host, verdict, problem }) => {
    const own = devices.filter((device) => device.host === host);
    if (own.length === 0) return [[host, "", problem ? "no report" : "no GPU", "", "", said(verdict)]];
    return own.map(({ index, name, figures, verdict }) => [
      host,
      String(index ?? "?"),
      shortName(name),
      rate(figures.compute, "FLOP/s"),
      rate(figures.memory, "B/s"),
      said(verdict),
    ]);
  });
  return { headings: ["Host", ">GPU", "Name", ">Compute", ">Memory", "Verdict"], rows };
}

/** What goes under the table: why each host or card did not pass, and last the verdict. */
export function fleetLines({ verdict, passive, hosts, findings, devices }: FleetReport): Said[] {
  const line = (where: string, { rule, verdict, message, advice }: Finding): Said => ({
    text: joined([`${where}, ${rule}: ${message}`, advice], " "),
    tone: VERDICT_TONE[verdict],
  });
  const cardName = ({ host, index }: FleetReport["devices"][number]): string => `${host} GPU ${index ?? "?"}`;
  const slow = devices.filter((each) =>
    each.findings.some((one) => isTrouble(one) && /-(fleet|siblings)$/.test(one.rule)),
  );
  const bad = devices.filter((each) => each.verdict === "fail");
  const counts = WORST_FIRST.map((each) => {
    const count = hosts.filter((host) => host.verdict === each).length;
    return count > 0 && `${count} ${word(each)}`;
  });
  const lacking = rulesWith([...devices.flatMap((each) => each.findings), ...findings], "not-judged");
  const headline = [
    `Check: ${word(verdict).toUpperCase()}.`,
    `${plural(hosts.length, "host")} with ${plural(devices.length, "GPU")}: ${joined(counts)}.`,
    bad.length > 0 && `Failed: ${bad.map(cardName).join(", ")}.`,
    slow.length > 0 && `Slower than identical cards: ${slow.map(cardName).join(", ")}.`,
    passive && "Passive: nothing was loaded.",
    lacking.length > 0 && `Not judged, on some or all: ${lacking.join(", ")}.`,
  ];
  return [
    ...hosts.flatMap(({ host, problem }): Said[] => (problem ? [{ text: `${host}: ${problem}`, tone: "bad" }] : [])),
    ...[
      ...grouped(
        findings.filter((each) => each.verdict !== "pass"),
        ({ rule, message }) => rule + message,
      ).values(),
    ].map((same) => line(same.map(({ host }) => host).join(", "), same[0] as Finding)),
    ...devices.flatMap((device) =>
      device.findings
        .filter((each) => isTrouble(each) || (each.verdict === "not-judged" && device.verdict === "not-judged"))
        .map((each) => line(cardName(device), each)),
    ),
    { text: joined(headline, " "), tone: VERDICT_TONE[verdict] },
  ];
}
