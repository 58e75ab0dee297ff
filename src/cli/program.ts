// The commands and their options. A command's code is loaded only when it runs.

import { Command } from "commander";
import packageJson from "../../package.json" with { type: "json" };
import { duration, repeated } from "../core/option-values.ts";
import { byDefault } from "./define.ts";
import { addCheck } from "./define-check.ts";
import { addCompletion } from "./define-completion.ts";
import { addMonitoring } from "./define-monitor.ts";
import { addProfile } from "./define-profile.ts";
import { addQueue } from "./define-queue.ts";
import { addResults } from "./define-results.ts";
import { addRunning } from "./define-run.ts";
import { addChoosing } from "./define-setup.ts";
import { addVerification } from "./define-verify.ts";
import { addWhy } from "./define-why.ts";
import { groupCommands } from "./help-groups.ts";

export function buildProgram(): Command {
  const program = new Command("gpubench-tui")
    .description(
      "Watch a GPU machine, check it, queue work on it and find why that is slow. With no command, opens the screen.",
    )
    .version(packageJson.version, "--version")
    .option("--json", "print one JSON document")
    .option("--state-dir <dir>", "where the queue and results are kept (also GPUBENCH_TUI_STATE_DIR)")
    .option("--interval <time>", "time between readings (default: 1s)", duration("--interval", "10ms", "1h"))
    .option("--replay <file>", "take readings from a recording, or from nvidia-smi or powermetrics output")
    .option("--host <host>", "do it on that machine, through your ssh; may repeat", repeated)
    .option("--hosts-file <file>", "the same for each host in this file, one on a line", repeated)
    .option("--sysroot <dir>", "read proc/ and sys/ under this folder")
    .option("--python <path>", "the Python whose PyTorch the torch engine and verify-gpu use (default: the active one)")
    .option("--no-mouse", "leave the mouse to the terminal, for selecting text")
    .option("--ascii", "draw with ASCII only")
    .option("--no-color", "use no colour (also NO_COLOR)")
    .option("--readonly", "never start, stop or signal anything")
    .option("-q, --quiet", "print no progress")
    .option("-v, --verbose", "print stack traces")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .exitOverride();
  for (const add of [
    addMonitoring,
    addChoosing,
    addRunning,
    addCheck,
    addQueue,
    addWhy,
    addResults,
    addProfile,
    addVerification,
    addCompletion,
  ])
    add(program);
  byDefault(program, "--interval 500ms", async () => (await import("./commands/tui.ts")).tui);
  groupCommands(program);
  return program;
}
