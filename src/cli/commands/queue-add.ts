import { ownBytes, textOf } from "../../command/bytes.ts";
import type { CommandRequest } from "../../core/command.ts";
import { UserError } from "../../core/errors.ts";
import { readMachine } from "../read-machine.ts";
import { requireWritable, type Settings } from "../settings.ts";

/** Times are in milliseconds. */
type AddFlags = Pick<CommandRequest, "gpus" | "after" | "tag" | "cwd" | "login" | "name" | "sweep" | "repeat"> & {
  device?: string[];
  retry?: number;
  gpuMemory?: number;
  timeout?: number;
  grace?: number;
  stopIfStuck?: number;
};

/** The GPUs are read while the rest of the code loads. */
export async function queueCommands(settings: Settings, requests: readonly CommandRequest[]): Promise<number> {
  requireWritable(settings);
  const [snapshot, { submitRequests }] = await Promise.all([
    readMachine(settings, "first", { details: "links" }),
    import("../queue-commands.ts"),
  ]);
  return submitRequests(settings, requests, snapshot);
}

/** The last arguments as this process was given them, which must be those that were parsed. */
function typedArguments(argv: readonly string[]): string[] | undefined {
  const typed = process.argv.slice(process.argv.length - argv.length);
  if (argv.some((word, at) => word !== typed[at]))
    throw new UserError(
      "Put our options first, then --, then the command: gpubench-tui queue add -- python train.py -v",
    );
  const all = ownBytes("cmdline");
  const bytes = all?.slice(all.length - argv.length);
  return bytes?.every((word, at) => textOf(word) === argv[at]) ? bytes : undefined;
}

export function add(settings: Settings, argv: string[], flags: AddFlags): Promise<number> {
  const { device: devices, retry: retries, gpuMemory: gpuMemoryBytes, timeout, grace, stopIfStuck, ...rest } = flags;
  if (argv[0] === "") throw new UserError("The command is empty. Give a program after --.");
  const argvBytes = typedArguments(argv);
  const [timeoutSeconds, graceSeconds, stopIfStuckSeconds] = [timeout, grace, stopIfStuck].map((ms) => ms && ms / 1000);
  const times = { timeoutSeconds, graceSeconds, stopIfStuckSeconds };
  return queueCommands(settings, [{ ...rest, argv, argvBytes, devices, retries, gpuMemoryBytes, ...times }]);
}
