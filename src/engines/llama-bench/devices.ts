// Finds the user's llama-bench, and its name for one of our devices.
import { spawnSync } from "node:child_process";
import type { Device } from "../../core/job.ts";
import { printable } from "../../core/strings.ts";
import { Declined } from "../../graph/backend.ts";
import { findOnPath } from "../../system/find-program.ts";
import { showCudaOnly } from "../cuda/environment.ts";

const INSTALL = "as `conda install -c conda-forge llama.cpp` or `brew install llama.cpp` do";
const NATIVE: Record<string, RegExp> = { nvidia: /^CUDA/, amd: /^ROCm/, intel: /^SYCL/, apple: /^(MTL|Metal)/ };

export interface Target {
  program: string;
  /** Values for its --device. Where there are several, only its log of a run says which is the card. */
  names: string[];
}

function listDevices(program: string): string[] {
  const { stdout, stderr, error } = spawnSync(program, ["--list-devices"], { encoding: "utf8" });
  const list = stdout?.split("Available devices:")[1];
  if (list !== undefined) return [...list.matchAll(/^\s+(\w+): /gm)].map(([, name]) => name as string);
  if (/invalid parameter/.test(stderr ?? ""))
    throw new Declined(`${program} is too old to be told which device to use. Install a newer llama.cpp, ${INSTALL}.`);
  const said = printable(error?.message ?? stderr.trim().split("\n").at(-1) ?? "").slice(0, 300);
  throw new Declined(`${program} does not start (${said}). Install llama.cpp again, ${INSTALL}.`);
}

/** Listing starts every card's driver, so one list serves all the devices of a probe. */
let listed: string[] | undefined;

/** It narrows this process's environment to the device. `all` are those that the process will be asked about. */
export async function findTarget(device: Device, all: readonly Device[] = [device]): Promise<Target> {
  const program = findOnPath(["llama-bench"], process.env);
  if (!program) throw new Declined(`llama-bench is not on the PATH. Install llama.cpp, ${INSTALL}.`);
  if (device.kind !== "gpu") process.env.CUDA_VISIBLE_DEVICES = "";
  showCudaOnly(all);
  listed ??= listDevices(program);
  if (device.kind === "cpu") return { program, names: ["none"] };

  const names = listed.filter((name) => NATIVE[device.vendor ?? ""]?.test(name));
  if (names.length > 0 && device.vendor === "nvidia") {
    const { Driver } = await import("../cuda/driver.ts");
    return { program, names: [`CUDA${new Driver([device]).find(device).handle}`] };
  }
  if (names.length > 0) return { program, names };
  if (device.kind === "software" || listed.includes("Vulkan0")) {
    const [{ isolate }, { vulkanSystem }] = await Promise.all([
      import("../vulkan/isolate.ts"),
      import("../vulkan/system.ts"),
    ]);
    isolate(device, vulkanSystem());
    process.env.GGML_VK_VISIBLE_DEVICES = "0";
    if (listDevices(program).includes("Vulkan0")) return { program, names: ["Vulkan0"] };
  }
  throw new Declined(
    `${program} does not see this device, and would run on the CPU. Install a build of llama.cpp for this GPU, or use --device cpu.`,
  );
}
