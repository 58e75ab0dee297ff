import { createInterface } from "node:readline";
import type { EngineOffer, SurveyedDevice } from "../bench/place/survey.ts";
import { deviceLabel } from "../core/device.ts";
import { EXIT, UserError } from "../core/errors.ts";
import type { Output } from "./output.ts";

export interface Pair {
  device: SurveyedDevice;
  engine: EngineOffer;
}

/** Lists the pairs, and reads a number from the terminal. Enter alone takes the first. */
export async function askPair(pairs: readonly Pair[], output: Output): Promise<Pair> {
  const rows = pairs.map(({ device, engine }, at) => [
    String(at + 1),
    deviceLabel(device),
    device.name,
    engine.name,
    engine.support,
  ]);
  output.table([">#", "Device", "Name", "Engine", "Support"], rows);
  const lines = createInterface({ input: process.stdin, output: process.stdout, prompt: "Which one? [1] " });
  lines.on("SIGINT", () => lines.close()).prompt();
  try {
    for await (const line of lines) {
      const answer = line.trim() || "1";
      const chosen = /^\d+$/.test(answer) && pairs[Number(answer) - 1];
      if (chosen) return chosen;
      output.line(`Give a number from 1 to ${pairs.length}, or press Ctrl-C to change nothing.`);
      lines.prompt();
    }
  } finally {
    lines.close();
  }
  output.line();
  throw new UserError("Nothing was chosen, so nothing was saved.", EXIT.interrupted);
}
