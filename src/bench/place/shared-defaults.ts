import { withDefaults } from "../../core/params.ts";
import type { Placement, Task } from "./place.ts";

/**
 * A GPU's default size and dtype are not the CPU's, and a speed-up needs the same work on both. So beside the CPU,
 * every device gets the CPU's. This gives the very same task when nothing has to change.
 */
export function withSharedDefaults(task: Task, placements: readonly Placement[]): Task {
  const { workload, quick } = task;
  const running = placements.filter(({ skipReason }) => skipReason === null);
  const cpu = running.find(({ device }) => device.kind === "cpu");
  // A workload that loads every device at once is there to fill each, and not to compare them.
  if (!cpu || workload.together) return task;
  let { given } = task;
  for (const param of workload.params) {
    if (param.name !== "dtype" && param.name !== "model" && !(param.type === "integer" && param.scales)) continue;
    const valueOn = ({ device, engine }: Placement): (typeof given)[string] | undefined =>
      withDefaults(workload.params, given, { device, engine, quick })[param.name];
    const wanted = valueOn(cpu);
    if (wanted !== undefined && running.some((other) => valueOn(other) !== wanted))
      given = { ...given, [param.name]: wanted };
  }
  return given === task.given ? task : { ...task, given };
}
