// What `profile --torch` adds to each step once its trace is taken, beside the same script alone.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { need, REQUIRED } from "../support/extras.ts";
import { BIN } from "../support/paths.ts";
import { type Figure, interleaved, median, range } from "./figure.ts";
import { folder, rig } from "./rig.ts";

const ROUNDS = 4;

/**
 * A step calls 100 modules and then spins until 10 ms of its own work are done. Two processes differ by more than 1% in
 * PyTorch's own speed, so the work is a wait for the clock, in slices short enough for another thread's turn to show.
 */
const SCRIPT = `
import sys, time, torch
torch.set_num_threads(1)
model = torch.nn.Sequential(*[torch.nn.Identity() for _ in range(99)])
optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(1))], 0.1)
def steps(count):
    start = time.perf_counter()
    for _ in range(count):
        model(None)
        if sys.argv[1] == "training": optimizer.step()
        for _ in range(200):
            end = time.perf_counter() + 49e-6
            while time.perf_counter() < end: pass
    return (time.perf_counter() - start) / count
steps(30)
with open(sys.argv[2], "w") as file: print(sorted(steps(25) for _ in range(7))[3], file=file)
`;

export async function benchHook(): Promise<Figure[]> {
  const [script, answer] = [join(folder(), "steps.py"), join(folder(), "seconds")];
  writeFileSync(script, SCRIPT);
  const figures: Figure[] = [];
  for (const loop of ["training", "inference"]) {
    const stepSeconds = async (...before: string[]): Promise<number> => {
      const [program = "", ...args] = [...before, need(REQUIRED, "torch"), script, loop, answer];
      execFileSync(program, args, { env: { ...process.env, ...rig().env }, stdio: "pipe" });
      return Number(readFileSync(answer, "utf8"));
    };
    const hooked = () => stepSeconds(process.execPath, BIN, "profile", "--torch", "--");
    const [alone = [], timed = []] = await interleaved(ROUNDS, stepSeconds, hooked);
    const added = timed.map((seconds, round) => 100 * (seconds / alone[round]! - 1));
    figures.push({
      name: `Time that \`profile --torch\` adds to a 10 ms step of ${loop}`,
      value: median(added),
      unit: "%",
      target: { atMost: 1 },
      detail: `${range(added)} in ${ROUNDS} rounds`,
    });
  }
  return figures;
}
