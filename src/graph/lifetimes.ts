import { type Graph, type Tensor, tensorsOf } from "./tensor.ts";

const isComputed = ({ inputs }: Tensor): boolean => inputs.length > 0;

/** For each tensor, those that it is the last to use and that `mayGo`. Outputs are never among them. */
export function lastUses(graph: Graph, mayGo: (used: Tensor) => boolean = isComputed): (user: Tensor) => Tensor[] {
  const lastUser = new Map(tensorsOf(graph).flatMap((user) => user.inputs.map((used) => [used, user] as const)));
  for (const output of Object.values(graph)) lastUser.delete(output);
  return (user) => [...new Set(user.inputs)].filter((used) => mayGo(used) && lastUser.get(used) === user);
}
