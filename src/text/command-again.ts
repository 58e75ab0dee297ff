import type { Command, CommandRequest } from "../core/command.ts";
import type { Order } from "../core/job.ts";
import { known } from "../core/strings.ts";
import { commandLine } from "./command.ts";
import { scriptPlace, settingsOf } from "./command-name.ts";

/** A shell's code that reads no arguments of its own, as the screen queues it, would not pass them on. */
function withMore(argv: readonly string[], more: readonly string[]): string[] {
  const at = scriptPlace(argv);
  if (more.length === 0 || at !== argv.length - 1) return [...argv, ...more];
  return argv.with(at, `${argv[at]?.trimEnd()} ${commandLine(more)}`);
}

/** The same command, with its folder and variables. `more` are added to its arguments. */
export function rerunRequest(order: Order, command: Command, more: readonly string[] = []): CommandRequest {
  const { id, devices, tag, options, params } = order;
  const { argv, cwd, gpus, named, graceSeconds, retries, fixedName } = command;
  return {
    ...{ argv: withMore(argv, more), cwd: cwd ?? undefined, tag: tag ?? undefined, graceSeconds, retries, rerunOf: id },
    ...(named ? { devices: command.givenGpus ?? devices.map((device) => device.id) } : { gpus }),
    name: known(fixedName, (name) => [name, ...settingsOf(more)].join(" ")) ?? undefined,
    sweep: Object.entries(params).map(([name, value]) => [name, [String(value)]]),
    gpuMemoryBytes: command.gpuMemoryBytes ?? undefined,
    stopIfStuckSeconds: command.stopIfStuckSeconds ?? undefined,
    timeoutSeconds: options.timeoutSeconds ?? undefined,
  };
}
