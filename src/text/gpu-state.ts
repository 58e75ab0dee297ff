// What holds a GPU back, in words, and what to do about it.
import { type GpuOccupancy, occupancyOf } from "../core/occupancy.ts";
import type { Gpu } from "../core/reading.ts";
import { joined } from "../core/strings.ts";
import { explainThrottles } from "../core/throttle.ts";
import { UNKNOWN } from "../core/units.ts";
import type { Tone } from "./facts.ts";
import { explainXid, worstXid } from "./xid.ts";

export interface Condition {
  /** What code goes by, while the words may change. A throttle's is its reason. */
  code: string;
  /** Short enough for the State column. */
  words: string;
  tone?: Tone;
  advice: string | null;
}

/** Below this, a desktop or a monitor accounts for the load. */
const IDLE_PERCENT = 5;

/** Says that a GPU is lost, and adds the driver's reason if that says any more. It has no full stop. */
export function lostWords({ index, statusReason }: Gpu, opening = `GPU ${index} is lost`): string {
  const reason = statusReason?.replace(/\.$/, "");
  return reason && reason !== "GPU is lost" ? `${opening}: ${reason}` : opening;
}

const RECOVERIES: Record<Exclude<Gpu["recoveryAction"], "none" | null>, [words: string, advice: string]> = {
  reset: [
    "needs reset",
    "The driver asks for a reset. End its programs, then run `sudo nvidia-smi -r -i INDEX`, or reboot.",
  ],
  reboot: ["needs reboot", "The driver asks for the machine to be restarted: a reset of the card will not do."],
  "drain-p2p": [
    "needs draining",
    "The driver asks for all copies between GPUs to end, and then says whether it needs a reset.",
  ],
  "drain-and-reset": [
    "needs reset",
    "The driver asks for a reset. Let its work finish, start no more, then run `sudo nvidia-smi -r -i INDEX`.",
  ],
  "recover-imex": [
    "IMEX down",
    "The driver asks for its IMEX domain, which shares GPU memory between nodes, to be recovered. Restart nvidia-imex; the card needs no reset.",
  ],
  other: [
    "needs recovery",
    "The driver asks for a recovery action that this program does not know. `nvidia-smi -q -i INDEX` names it.",
  ],
  "restart-container": [
    "no access",
    "This container has lost its GPUs, as happens when the host reloads systemd. Restart the container.",
  ],
};

/** What the driver asks for, if anything. */
export function recovery({ recoveryAction, index }: Gpu): (Condition & { advice: string }) | null {
  if (recoveryAction === null || recoveryAction === "none") return null;
  const [words, advice] = RECOVERIES[recoveryAction];
  const tone = recoveryAction === "recover-imex" || recoveryAction === "other" ? "warn" : "bad";
  return { code: recoveryAction, words, tone, advice: advice.replace("INDEX", String(index)) };
}

function unavailable({ status, statusReason }: Gpu): Condition | null {
  const said = statusReason && `The driver says: ${statusReason.replace(/\.$/, "")}.`;
  if (status === "lost") {
    const advice =
      "Restart the machine. If it is lost again, check its power, cooling and seating, or ask the provider for another.";
    return { code: "lost", words: "LOST", tone: "bad", advice: joined([said, advice], " ") };
  }
  if (status === "asleep")
    return {
      code: "asleep",
      words: "asleep",
      tone: "muted",
      advice: "It is powered down until a program needs it. Reading it would wake it.",
    };
  if (status === "stale")
    return {
      code: "stale",
      words: "stale",
      tone: "warn",
      advice: "The driver does not answer, and these are the last readings that it gave.",
    };
  return null;
}

function errors(gpu: Gpu): Condition[] {
  const { ecc, remappedRows, xids, fabric } = gpu;
  const asked = recovery(gpu);
  const found: Condition[] = asked ? [asked] : [];
  if (remappedRows?.failed) {
    found.push({
      code: "remap-failed",
      words: "remap failed",
      tone: "bad",
      advice: "Its memory has run out of spare rows. Have the card replaced.",
    });
  }
  if (ecc?.uncorrectedVolatile) {
    const advice = `Its memory has had ${ecc.uncorrectedVolatile} uncorrected errors since the driver loaded. Reset the GPU; if they come back, have it replaced.`;
    found.push({ code: "ecc", words: "ECC errors", tone: "bad", advice });
  }
  if (fabric?.error) {
    found.push({
      code: "fabric-error",
      words: "fabric error",
      tone: "bad",
      advice: `The NVLink fabric reports: ${fabric.error}. Restart nvidia-fabricmanager and read its log.`,
    });
  }
  const xid = worstXid(xids);
  if (xid) {
    const { words, advice } = explainXid(xid.code);
    found.push({ code: "xid", words: `Xid ${xid.code}`, tone: "bad", advice: `${words}. ${advice}` });
  }
  return found;
}

function pending({ remappedRows, retiredPages, failedQueries, fabric }: Gpu): Condition[] {
  const found: Condition[] = [];
  if (remappedRows?.pending || retiredPages?.pending)
    found.push({
      code: "remap-pending",
      words: "needs reset",
      tone: "warn",
      advice: "Bad memory waits to be taken out of use. Reset the GPU when it is free.",
    });
  if (failedQueries) {
    const advice = `The driver gives errors when asked for its ${failedQueries.join(", ")}. Look for Xid lines in \`sudo dmesg\`.`;
    found.push({ code: "read-errors", words: "read errors", tone: "warn", advice });
  }
  if (fabric && fabric.state !== "completed") {
    found.push({
      code: "fabric-down",
      words: "fabric not up",
      tone: "warn",
      advice: "CUDA cannot start until the NVLink fabric is up. Check that nvidia-fabricmanager runs.",
    });
  }
  return found;
}

/** How to put a lowered power limit back to its default. */
export function restoreLimit({ vendor, index }: Pick<Gpu, "vendor" | "index">, defaultWatts: number): string {
  return vendor === "nvidia"
    ? `\`sudo nvidia-smi -i ${index} -pl ${Math.round(defaultWatts)}\` restores the default.`
    : `As root, set it back to ${Math.round(defaultWatts)} W in the card's hwmon folder.`;
}

function throttles(gpu: Gpu): Condition[] {
  const { powerLimitWatts: limit, powerDefaultLimitWatts: usual } = gpu;
  return explainThrottles(gpu.throttleReasons).map(({ reason, words, severity, advice }) => {
    const lowered = reason === "power-cap" && limit !== null && usual !== null && limit < usual;
    const raise = lowered && `The limit is ${Math.round(limit)} W. ${restoreLimit(gpu, usual)}`;
    return { code: reason, words, tone: severity === "fault" ? "bad" : "warn", advice: joined([advice, raise], " ") };
  });
}

const QUIET: Partial<Record<GpuOccupancy["state"], Pick<Condition, "words" | "tone">>> = {
  free: { words: "free", tone: "good" },
  idle: { words: "idle, in use" },
  working: { words: "light use" },
};

function load(gpu: Gpu): Condition {
  const { utilizationPercent, migInstances } = gpu;
  if (gpu.serving) return { code: "serving", words: "serving", advice: null };
  if (gpu.reservedBy && occupancyOf(gpu) === "free") return { code: "reserved", words: "reserved", advice: null };
  if (utilizationPercent !== null)
    return utilizationPercent < IDLE_PERCENT
      ? { code: "idle", advice: null, ...(QUIET[occupancyOf(gpu)] ?? { words: "idle", tone: "muted" }) }
      : { code: "busy", words: "busy", advice: null };
  if (migInstances)
    return { code: "mig", words: "MIG", advice: "With MIG on, the driver does not say how busy the card is." };
  return { code: "unknown", words: UNKNOWN, tone: "muted", advice: null };
}

/** The worst first. There is always one. */
export function gpuConditions(gpu: Gpu): [Condition, ...Condition[]] {
  const gone = (gpu.status === "lost" && recovery(gpu)) || unavailable(gpu);
  if (gone) return [gone];
  const found = errors(gpu).concat(pending(gpu), throttles(gpu));
  if (found.length === 0) return [load(gpu)];
  return found.sort((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad")) as [Condition, ...Condition[]];
}
