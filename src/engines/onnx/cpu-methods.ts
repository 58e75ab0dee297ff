// What a result must say where the CPU computes a graph by a method of ours, and not op by op as it is written.
import { countFlops } from "../../graph/cost.ts";
import { type Graph, tensorsOf } from "../../graph/tensor.ts";
import { flopsSavedBySymmetry, gainsFromSymmetry } from "./lower-gram.ts";
import { laneCount } from "./lower-scatter.ts";
import { suitsTiles } from "./tiled.ts";

/** `rewritten` is `plain` with its inverses by blocks. `addedFlops` is below 0 where the method does less arithmetic. */
export function cpuMethods(plain: Graph, rewritten: Graph): { notes: string[]; addedFlops: number } {
  const symmetric = tensorsOf(rewritten).filter(gainsFromSymmetry);
  const saved = symmetric.reduce((sum, product) => sum + flopsSavedBySymmetry(product), 0);
  const methods = [
    saved > 0 && "XᵀX is symmetric, so only the blocks of one triangle were computed, and only their FLOPs count.",
    tensorsOf(rewritten).length > tensorsOf(plain).length &&
      "The inverse was built from halves through the Schur complement, with no pivoting between them.",
    suitsTiles(rewritten) && "Each thread took a tile that fits its cache through all the ops, and then the next tile.",
    tensorsOf(rewritten).some((each) => laneCount(each, 1) > 1) &&
      "The values were split into parts, each added to bins of its own, and those bins were then summed.",
  ];
  return {
    notes: methods.filter((note) => note !== false),
    addedFlops: countFlops(rewritten) - countFlops(plain) - saved,
  };
}
