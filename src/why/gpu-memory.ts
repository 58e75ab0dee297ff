// Tells the four ways of running out of GPU memory apart.
import { ifBothKnown } from "../core/nullable-math.ts";
import { joined, known } from "../core/strings.ts";
import { formatBytes, formatElapsed, GIB } from "../core/units.ts";
import type { Answer } from "../core/why.ts";
import { growthOf } from "../profile/growth.ts";
import { ADVICE } from "./error-messages.ts";

/** A CUDA context and NCCL's buffers, which PyTorch's allocator does not count. */
const CONTEXT_BYTES = 2 * GIB;
/** Less of a card than this is not what a job lacked. */
const NOTABLE_SHARE = 0.1;
/** By this step the optimizer has its state, and a job that is simply too large has failed. */
const SETTLED_STEP = 10;

/** A card's memory while the job ran. */
export interface MemoryPoint {
  atSeconds: number;
  ownBytes: number | null;
  otherBytes: number | null;
}

export interface CardMemory {
  index: number;
  totalBytes: number | null;
  points: MemoryPoint[];
  /** The largest of the other processes at the end, as in `python (PID 7, alice)`. */
  neighbour: string | null;
}

const SIZE = String.raw`([\d.]+) ?([KMGT]i?B|bytes|B)\b`;

function sizeAt(text: string, before: string, after = ""): number | null {
  const [, amount, unit] = new RegExp(before + SIZE + after).exec(text) ?? [];
  return unit ? Number(amount) * 1024 ** ("KMGT".indexOf(unit[0] as string) + 1) : null;
}

/** From the messages of PyTorch, before and since 2.1, and of XLA. */
function figuresIn(text: string): Record<"asked" | "total" | "free" | "spare" | "others", number | null> {
  const total = sizeAt(text, "total capaci?ty of ") ?? sizeAt(text, "", " total capacity");
  const free = sizeAt(text, "", "(?: is)? free");
  const allocated = sizeAt(text, "", " (?:is allocated by PyTorch|already allocated)");
  const reserved = sizeAt(text, "", " reserved in total");
  const spare = sizeAt(text, "", " is reserved by PyTorch but") ?? ifBothKnown(reserved, allocated, (a, b) => a - b);
  // In a container, PyTorch does not find its own process among the card's.
  const own = sizeAt(text, "this process has ") ?? ifBothKnown(allocated, spare, (a, b) => a + b + CONTEXT_BYTES);
  const others = ifBothKnown(
    ifBothKnown(total, free, (a, b) => a - b),
    own,
    (a, b) => a - b,
  );
  return { asked: sizeAt(text, "(?:[Tt]ried|trying) to allocate "), total, free, spare, others };
}

/** `text` is the error's line. `card` is known only for a job that ran here. */
export function explainGpuMemory(
  text: string,
  step: number | null,
  card?: CardMemory,
): Pick<Answer, "kind" | "message" | "evidence" | "advice"> {
  const { asked, free, spare, ...told } = figuresIn(text);
  const total = told.total ?? card?.totalBytes ?? null;
  const lacked = (asked ?? 0) - (free ?? 0);
  const last = card?.points.at(-1);
  // A card that has run out is about as large as what it holds.
  const scale = total ?? ifBothKnown(last?.ownBytes ?? null, last?.otherBytes ?? null, (a, b) => a + b);
  const isNotable = (bytes: number | null): boolean =>
    !!scale && (bytes ?? 0) >= Math.max(lacked, NOTABLE_SHARE * scale);
  const request = known(asked, (bytes) =>
    joined([`it asked for ${formatBytes(bytes)}`, known(free, (left) => `with ${formatBytes(left)} free`)], " "),
  );
  const head = joined([`Out of GPU memory${known(step, (at) => ` at step ${at}`) ?? ""}`, request], ": ");
  const size = known(total, (bytes) => ` of the card's ${formatBytes(bytes)}`) ?? "";

  const seen = card?.points.findLast(({ otherBytes }) => otherBytes !== null)?.otherBytes ?? null;
  if (isNotable(told.others ?? seen)) {
    const held = `${formatBytes(told.others ?? seen)}${size}`;
    // The readings tell another job from this one's other ranks, which the message cannot.
    if (seen !== null && !isNotable(seen) && !card?.neighbour)
      return {
        kind: "too-large",
        message: `${head}, while more than this process held ${held}.`,
        evidence: ["No other job was seen on the card."],
        advice:
          "See that each rank uses its own card: torch.cuda.set_device(local_rank), and torch.load with map_location.",
      };
    return {
      kind: "neighbour",
      message: `${head}, while ${card?.neighbour ?? "something else"} held ${held}.`,
      evidence: [],
      advice: card?.neighbour
        ? "Run it again on a card that is free."
        : "Run it on a card that is free. If its own ranks or a second framework hold that memory, give each its own card.",
    };
  }
  if (isNotable(spare))
    return {
      kind: "fragmented",
      message: `${head}, while PyTorch held ${formatBytes(spare)} unused, in pieces that were too small.`,
      evidence: [],
      advice: "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True. If it is set already, use a smaller batch.",
    };
  const growth = card && growthOf(card.points, ({ ownBytes }) => ownBytes);
  if (card && growth?.leaking) {
    const seconds = (card.points.at(-1)?.atSeconds ?? 0) - (card.points[0]?.atSeconds ?? 0);
    return {
      kind: "growing",
      message: `${head}, after its memory had grown steadily from ${formatBytes(growth.fromBytes)} to ${formatBytes(growth.toBytes)}.`,
      evidence: [
        `On GPU ${card.index} it grew by ${formatBytes(growth.bytesPerSecond * 60)} a minute, in a run of ${formatElapsed(seconds)}.`,
      ],
      advice:
        "Look for tensors that are kept from step to step, such as a loss that is summed or logged without .item().",
    };
  }
  if ((step ?? 0) < SETTLED_STEP || growth?.leaking === false)
    return {
      kind: "too-large",
      message: `${head}${asked === null ? "" : size}.`,
      evidence: [],
      advice: ADVICE.gpuMemory,
    };
  return {
    kind: null,
    message: `${head}${asked === null ? "" : size}.`,
    evidence: ["Earlier steps fitted, so this one was larger or its memory had been growing."],
    advice:
      "Cap the length of a batch or use a smaller one, evaluate under torch.no_grad(), and keep no tensors from step to step.",
  };
}

/** An error numbers cards as its process sees them, so the one that ran out is taken to be the fullest. */
export function fullest(cards: readonly CardMemory[]): CardMemory | undefined {
  const used = ({ points }: CardMemory): number =>
    Math.max(0, ...points.slice(-3).map((each) => (each.ownBytes ?? 0) + (each.otherBytes ?? 0)));
  return cards.toSorted((a, b) => used(b) - used(a))[0];
}
