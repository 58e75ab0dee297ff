// The build gives Ink this in place of yoga-layout's own entry, whose top-level await CommonJS cannot have.
import { loadYoga, type Yoga } from "yoga-layout/load";

let yoga: Yoga | undefined;

export { yoga as default };

/** Before Ink is imported. */
export async function loadLayoutEngine(): Promise<void> {
  yoga ??= await loadYoga();
}
