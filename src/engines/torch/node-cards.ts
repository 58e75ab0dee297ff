// What the nodes of one all-reduce tell each other when they meet. Any that disagreed would hang or crash the rest.
import * as z from "zod";
import type { Rendezvous } from "../../core/job.ts";
import { formatSeconds } from "../../core/units.ts";
import { RankError } from "../../graph/capabilities.ts";
import { parseJson } from "../../system/files.ts";

const cardSchema = z.object({
  terms: z.string().max(1000),
  backend: z.string().max(20),
  ranks: z.int().min(1).max(1024),
  gpus: z.array(z.string().max(100)),
});

type Card = z.infer<typeof cardSchema>;

/** For each node, how many ranks come before its own, and last how many there are. Throws unless all came and agree. */
export function ranksBefore(texts: readonly (string | null)[], own: Card, at: Rendezvous, seconds: number): number[] {
  const late = texts.flatMap((text, node) => (text === null ? node : []));
  if (late.length > 0) {
    const which = `${late.length > 1 ? "Nodes" : "Node"} ${late.join(", ")}`;
    const fix = "Is its queue busy, or the port closed to it?";
    throw new RankError(
      "peer-failed",
      `${which} did not connect to ${at.host} port ${at.port} within ${formatSeconds(seconds)}. ${fix}`,
    );
  }
  const before = [0];
  const taken = new Set<string>();
  for (const [node, text] of texts.entries()) {
    const card = cardSchema.safeParse(parseJson(text)).data;
    const says = (each?: Card): string => (each ? `${each.terms} on ${each.backend}` : "something else");
    if (!card || says(card) !== says(own))
      throw new RankError(
        "peer-failed",
        `Node ${node} runs ${says(card)}, and node ${at.node} ${says(own)}. Give all the same options, and mib.`,
      );
    // Only NVIDIA's ids are unique across machines.
    const twice = card.gpus.find((id) => id.startsWith("GPU-") && taken.has(id));
    if (twice) throw new RankError("peer-failed", `Two ranks would share ${twice}. Start one task for each machine.`);
    for (const id of card.gpus) taken.add(id);
    before.push((before.at(-1) as number) + card.ranks);
  }
  return before;
}
