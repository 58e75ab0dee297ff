// Several hosts' checks as one, with each card held against the identical cards of the other hosts too.
import type { Finding, FleetReport, HostCheck, Verdict } from "../core/check.ts";
import { rulesSchema } from "./rules/settings.ts";
import { againstAlike, type SiblingLimits, SPEED_STAGES } from "./rules/speed.ts";

type Card = FleetReport["devices"][number];

function againstFleet(card: Card, all: readonly Card[], limits: SiblingLimits): Finding[] {
  return SPEED_STAGES.flatMap((stage) => {
    const [rate, work] = [card.figures[stage], card.work?.[stage]];
    if (rate === undefined || work === undefined) return [];
    const others = all.filter((other) => other !== card && other.name === card.name && other.work?.[stage] === work);
    // Its own host's check has already held it against its neighbours.
    if (others.every(({ host }) => host === card.host)) return [];
    const rates = others.map(({ figures }) => figures[stage] ?? 0);
    return [againstAlike(stage, "fleet", rate, rates, limits)];
  });
}

function worst(verdicts: readonly Verdict[]): Verdict {
  return (["fail", "not-judged", "warn", "pass"] as const).find((each) => verdicts.includes(each)) ?? "not-judged";
}

/** A host that gave no report fails the whole, so that it is never taken for a healthy one. */
export function mergeChecks(
  checks: readonly HostCheck[],
  limits: SiblingLimits = rulesSchema.parse({}).limits,
): FleetReport {
  const cards = checks.flatMap(({ host, report }) => report?.devices.map((each) => ({ ...each, host })) ?? []);
  const devices = cards.map((card) => {
    const found = againstFleet(card, cards, limits);
    const verdict = worst([card.verdict, ...found.map((each) => each.verdict)]);
    return { ...card, verdict, findings: [...card.findings, ...found] };
  });
  const hosts = checks.map(({ host, report, problem }) => ({
    host,
    verdict: worst([report?.verdict ?? "fail", ...devices.flatMap((each) => (each.host === host ? each.verdict : []))]),
    id: report?.id ?? null,
    problem: report ? null : (problem ?? "It gave no report."),
  }));
  const findings = checks.flatMap(({ host, report }) => report?.findings.map((each) => ({ ...each, host })) ?? []);
  const passive = checks.some(({ report }) => report?.passive);
  return { verdict: worst(hosts.map(({ verdict }) => verdict)), passive, hosts, findings, devices };
}
