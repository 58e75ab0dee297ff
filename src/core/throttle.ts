interface Throttle {
  /** For the State column. */
  words: string;
  /** `fault` is trouble with the card or the box; `limit` is a setting or normal behaviour under load. */
  severity: "fault" | "limit";
  advice: string;
}

/** The worst first. */
const THROTTLES: Record<string, Throttle> = {
  "power-brake": {
    words: "power brake",
    severity: "fault",
    advice: "The power supply is telling the card to slow down. Check the supplies and cables, or ask the provider.",
  },
  "hw-thermal": {
    words: "too hot",
    severity: "fault",
    advice:
      "The hardware has cut the clocks by half or more to protect itself. Stop the load and check fans and airflow.",
  },
  "hw-slowdown": {
    words: "hw slowdown",
    severity: "fault",
    advice: "The hardware has cut the clocks, for heat or for power. Check cooling and the power supply.",
  },
  "sw-thermal": {
    words: "too hot",
    severity: "fault",
    advice: "The driver is lowering the clocks to hold the temperature. Improve the airflow, or lower the power limit.",
  },
  "power-cap": {
    words: "power cap",
    severity: "limit",
    advice:
      "The card is at its power limit, which is normal under full load. If the limit is below the default, raise it.",
  },
  "app-clocks": {
    words: "clocks set",
    severity: "limit",
    advice: "Someone has set the clocks. `nvidia-smi -rac` and `nvidia-smi -rgc` undo that.",
  },
  "sync-boost": {
    words: "sync boost",
    severity: "limit",
    advice: "It keeps pace with the slowest card of its sync boost group. Look at the others.",
  },
  "display-clock": { words: "display clock", severity: "limit", advice: "The display's clock setting holds it back." },
};

/** What the reasons mean, the worst first. One that this version does not know keeps its own name. */
export function explainThrottles(reasons: readonly string[] | null): (Throttle & { reason: string })[] {
  if (!reasons?.length) return [];
  const known = Object.entries(THROTTLES).flatMap(([reason, throttle]) =>
    reasons.includes(reason) ? [{ ...throttle, reason }] : [],
  );
  const others = reasons.filter((reason) => !Object.hasOwn(THROTTLES, reason));
  return [
    ...known,
    ...others.map((reason) => ({
      reason,
      words: reason,
      severity: "limit" as const,
      advice: "The driver gives this as a reason for lower clocks.",
    })),
  ];
}
