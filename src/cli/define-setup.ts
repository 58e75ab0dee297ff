import type { Command } from "commander";
import { list } from "../core/option-values.ts";
import { byDefault, runs } from "./define.ts";

export function addChoosing(program: Command): void {
  runs(
    program.command("devices").description("list devices, best first, with the engines that can use each"),
    "devices --json",
    async () => (await import("./commands/devices.ts")).devices,
  );
  const setup = program
    .command("setup")
    .description("choose a default device and engine, prove them with a small matmul, and save them")
    .option("--device <device>", "as for `run`; with this or --engine, nothing is asked", list("--device"))
    .option("--engine <engine>", "as listed by `devices` (default: the best)", list("--engine"))
    .option("--tarball <file>", "with --host: the portable build to copy there (default: this one, if it is portable)");
  runs(
    setup
      .command("cuda")
      .description("install ONNX Runtime's CUDA provider, for the ort-cuda engine")
      .option("--from <file>", "take it from this .nupkg file, on a machine with no internet")
      .option("--force", "download it even if it is installed"),
    "setup cuda",
    async () => (await import("./commands/setup-cuda.ts")).setupCuda,
  );
  byDefault(setup, "setup --device 0", async () => (await import("./commands/setup.ts")).setup);
}
