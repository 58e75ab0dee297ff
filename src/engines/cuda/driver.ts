// libcuda, which comes with the driver. Nothing here creates a context, so nothing here takes memory on a GPU.
import { existsSync } from "node:fs";
import { messageOf } from "../../core/errors.ts";
import type { Device } from "../../core/job.ts";
import { JobError } from "../../core/problem.ts";
import { Declined } from "../../graph/backend.ts";
import { DeviceFault } from "../../graph/capabilities.ts";
import { addressFrom, intFrom, textAt } from "../native.ts";
import { type Argument, bind, type Call } from "./bind.ts";
import { showCudaOnly, USERS_VISIBLE_DEVICES } from "./environment.ts";
import { CONSTANTS as C, DRIVER_SIGNATURES } from "./signatures.ts";

type Name = keyof typeof DRIVER_SIGNATURES;

const LIBRARY = "libcuda.so.1";
/** WSL2 and NixOS keep it off the loader's path. */
const ELSEWHERE = [`/usr/lib/wsl/lib/${LIBRARY}`, `/run/opengl-driver/lib/${LIBRARY}`];
/** Google's Kubernetes mounts it here. One that the loader finds comes first, as that may be a newer compat library. */
const MOUNTED = ["lib64", "lib"].map((folder) => `/usr/local/nvidia/${folder}/${LIBRARY}`);

const MISMATCH =
  "The driver's library and kernel module differ. Reboot, or take CUDA's compat folder off LD_LIBRARY_PATH.";
const TOO_OLD = "They need a card from Maxwell on.";
const FIXES: Record<number, string> = {
  [C.CUDA_ERROR_DEVICE_UNAVAILABLE]:
    "Its compute mode may allow only one process, or none: see `nvidia-smi -q -d COMPUTE`.",
  [C.CUDA_ERROR_NO_BINARY_FOR_GPU]: TOO_OLD,
  [C.CUDA_ERROR_INVALID_PTX]: TOO_OLD,
  [C.CUDA_ERROR_JIT_COMPILER_NOT_FOUND]:
    "Install the driver's libnvidia-ptxjitcompiler; in a container, add compute to NVIDIA_DRIVER_CAPABILITIES.",
  [C.CUDA_ERROR_UNSUPPORTED_PTX_VERSION]: "Update the driver.",
  [C.CUDA_ERROR_JIT_COMPILATION_DISABLED]: "Unset CUDA_DISABLE_PTX_JIT.",
  [C.CUDA_ERROR_SYSTEM_NOT_READY]: "On a machine with NVSwitch, start nvidia-fabricmanager, of the driver's version.",
  [C.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH]: MISMATCH,
  [C.CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE]: MISMATCH,
};

function bindDriver(): Call<Name> {
  try {
    return bind(ELSEWHERE.find(existsSync) ?? LIBRARY, DRIVER_SIGNATURES);
  } catch (error) {
    const mounted = MOUNTED.find(existsSync);
    if (!mounted) throw error;
    return bind(mounted, DRIVER_SIGNATURES);
  }
}

/** A GPU as CUDA knows it. */
export interface Card {
  handle: number;
  /** 9.0 is 90. */
  capability: number;
  smCount: number;
  memoryBusBits: number;
}

export class Driver {
  /** For a call with more than one good status. */
  readonly status: Call<Name>;
  /** The newest CUDA that it supports. */
  readonly version: { major: number; minor: number };

  /** Throws Declined when there is no driver or it sees no GPU, and another error when it is there and fails. */
  constructor(wanted: readonly Device[]) {
    try {
      this.status = bindDriver();
    } catch (error) {
      throw new Declined(
        `The CUDA driver does not load (${messageOf(error)}). Install NVIDIA's driver, 450 or newer; ` +
          "in a container, add compute to NVIDIA_DRIVER_CAPABILITIES.",
      );
    }
    showCudaOnly(wanted);
    const status = this.status("cuInit", 0);
    if (status === C.CUDA_ERROR_NO_DEVICE) throw new Declined(unseen("any GPU"));
    if (status === C.CUDA_ERROR_STUB_LIBRARY) {
      throw new Declined(
        `${LIBRARY} is the toolkit's stub, not the driver. Take its stubs folder off LD_LIBRARY_PATH.`,
      );
    }
    this.require("cuInit", status);
    const version = intFrom((out) => this.call("cuDriverGetVersion", out));
    this.version = { major: Math.floor(version / 1000), minor: (version % 1000) / 10 };
  }

  call(name: Name, ...args: Argument[]): void {
    this.require(name, this.status(name, ...args));
  }

  require(name: Name, status: number): void {
    if (status === 0) return;
    const [code, words] = (["cuGetErrorName", "cuGetErrorString"] as const).map((getter) => {
      const text = addressFrom((out) => this.status(getter, status, out));
      return text === 0n ? `error ${status}` : textAt(text);
    });
    const fix = FIXES[status] ?? "`sudo dmesg` may have an Xid line with the cause.";
    const failed = `${name} failed with ${code} (${words})`;
    if (status === C.CUDA_ERROR_OUT_OF_MEMORY) throw new Error(failed);
    const message = `${failed}, status ${status}. ${fix}`;
    if (status === C.CUDA_ERROR_ECC_UNCORRECTABLE) throw new DeviceFault(message);
    // Each status that has a fix is one of how the machine is set up.
    throw name === "cuInit" || status in FIXES ? new JobError("software", message) : new Error(message);
  }

  private uuid(handle: number): string {
    const bytes = Buffer.alloc(16);
    this.call("cuDeviceGetUuid", bytes, handle);
    return `GPU-${bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-")}`;
  }

  private pciAddress(handle: number): string {
    const text = Buffer.alloc(32);
    this.call("cuDeviceGetPCIBusId", text, text.length, handle);
    return text.toString("latin1", 0, text.indexOf(0)).toLowerCase().slice(-12);
  }

  /** Never by number: CUDA counts the fastest card first, and only those that CUDA_VISIBLE_DEVICES leaves. */
  find(device: Device): Card {
    const count = intFrom((out) => this.call("cuDeviceGetCount", out));
    const handles = Array.from({ length: count }, (_, at) => intFrom((out) => this.call("cuDeviceGet", out, at)));
    const handle =
      handles.find((each) => this.uuid(each) === device.id) ??
      // A MIG instance may answer with a UUID of its own.
      handles.find((each) => this.pciAddress(each) === device.pciAddress);
    if (handle === undefined) throw new Declined(unseen(`GPU ${device.index}`));
    const attribute = (which: number): number =>
      intFrom((out) => this.call("cuDeviceGetAttribute", out, which, handle));
    const major = attribute(C.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    return {
      handle,
      capability: 10 * major + attribute(C.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      smCount: attribute(C.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      memoryBusBits: attribute(C.CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
    };
  }
}

function unseen(what: string): string {
  return USERS_VISIBLE_DEVICES === undefined
    ? `CUDA does not see ${what}. With MIG on, create an instance and name it in CUDA_VISIBLE_DEVICES; in a container, check its GPUs.`
    : `CUDA does not see ${what} with CUDA_VISIBLE_DEVICES=${USERS_VISIBLE_DEVICES}. Unset that, or add the UUID of the GPU or of one of its MIG instances.`;
}
