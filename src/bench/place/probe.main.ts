// Asks one engine which devices it can use. Engines load drivers, so this is a process that may hang or crash.
import { writeSync } from "node:fs";
import { messageOf } from "../../core/errors.ts";
import type { Device } from "../../core/job.ts";
import type { Availability } from "../../engines/engine.ts";
import { findEngine } from "../../engines/list.ts";

const [name = "", devices = "[]"] = process.argv.slice(2);
const all: Device[] = JSON.parse(devices);

async function availability(device: Device): Promise<Availability> {
  try {
    return await (await findEngine(name).load()).availability(device, all);
  } catch (error) {
    return { usable: false, reason: messageOf(error).split("\n")[0] ?? "" };
  }
}

async function main(): Promise<void> {
  const answers: Availability[] = [];
  for (const device of all) answers.push(await availability(device));
  // Drivers print to the same stream, so the answer is marked.
  writeSync(1, `\nREACH ${JSON.stringify(answers)}\n`);
}

void main();
