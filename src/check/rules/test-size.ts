// A verdict from a smaller test says less, and its reader must be told.
import { note } from "../../core/finding.ts";
import type { MachineRule } from "../evidence.ts";
import { rulesSchema, type Sizes } from "./settings.ts";

/** What the workloads choose for a card where the rules leave it to them. */
const CHOSEN: Partial<Sizes> = { matrixSize: 4096, memoryShare: 0.9, allReduceMib: 256 };

export const shrunkenTest: MachineRule = ({ check: { rules, quick, jobs } }) => {
  const table = quick ? "quick" : "full";
  const usual = rulesSchema.parse({})[table];
  const smaller = (Object.entries(rules[table]) as [keyof Sizes, number][]).flatMap(([name, given]) => {
    const least = usual[name] ?? CHOSEN[name] ?? 0;
    return given < least ? `${name} ${given}${usual[name] === undefined ? "" : ` of ${least}`}` : [];
  });
  if (jobs.length === 0 || smaller.length === 0) return [];
  return [note("test-size", `A rules file shrank the test, so it may miss faults: ${smaller.join(", ")}.`)];
};
