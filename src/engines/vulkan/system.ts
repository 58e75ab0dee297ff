// Lists Vulkan adapters through the loader. Offsets are those of vulkan_core.h on 64-bit platforms.
import { readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import koffi from "koffi";
import { Declined } from "../../graph/backend.ts";
import { loadLibrary } from "../native.ts";
import type { Adapter, VulkanSystem } from "./isolate.ts";

const API_1_1 = (1 << 22) | (1 << 12);
const TYPE_CPU = 4;
const STRUCTURE = { properties2: 1000059001, id: 1000071004, driver: 1000196000, pciBus: 1000212000 };
/** Larger than any of those structures. */
const STRUCTURE_BYTES = 1024;
const MAX_ADAPTERS = 256;

function manifestsAt(path: string): string[] {
  try {
    if (!statSync(path).isDirectory()) return [path];
    return readdirSync(path).flatMap((name) => (name.endsWith(".json") ? [join(path, name)] : []));
  } catch {
    return [];
  }
}

/** Where the loader itself looks, in its order. */
function installedDrivers(env: NodeJS.ProcessEnv): string[] {
  const split = (list: string | undefined): string[] => list?.split(":").filter(Boolean) ?? [];
  const forced = split(env.VK_DRIVER_FILES || env.VK_ICD_FILENAMES);
  const roots = [
    env.XDG_CONFIG_HOME || join(homedir(), ".config"),
    ...split(env.XDG_CONFIG_DIRS || "/etc/xdg"),
    "/etc",
    env.XDG_DATA_HOME || join(homedir(), ".local/share"),
    ...split(env.XDG_DATA_DIRS || "/usr/local/share:/usr/share"),
  ];
  const usual = [...split(env.VK_ADD_DRIVER_FILES), ...roots.map((root) => join(root, "vulkan/icd.d"))];
  return [...new Set((forced.length > 0 ? forced : usual).flatMap(manifestsAt))];
}

function bind() {
  const library = loadLibrary("libvulkan.so.1");
  const application = koffi.struct({
    sType: "uint32",
    pNext: "void *",
    pApplicationName: "const char *",
    applicationVersion: "uint32",
    pEngineName: "const char *",
    engineVersion: "uint32",
    apiVersion: "uint32",
  });
  const createInfo = koffi.struct({
    sType: "uint32",
    pNext: "void *",
    flags: "uint32",
    pApplicationInfo: koffi.pointer(application),
    enabledLayerCount: "uint32",
    ppEnabledLayerNames: "void *",
    enabledExtensionCount: "uint32",
    ppEnabledExtensionNames: "void *",
  });
  return {
    create: library.func("vkCreateInstance", "int", [koffi.pointer(createInfo), "void *", "void *"]),
    destroy: library.func("void vkDestroyInstance(uint64 instance, void *allocator)"),
    enumerate: library.func("int vkEnumeratePhysicalDevices(uint64 instance, void *count, void *devices)"),
    properties: library.func("void vkGetPhysicalDeviceProperties2(uint64 device, void *properties)"),
  };
}

type Vulkan = ReturnType<typeof bind>;

function describe(vulkan: Vulkan, handle: bigint): Adapter {
  // One block holds the chain of structures. A driver leaves those that it does not know untouched.
  const types = Object.values(STRUCTURE);
  const block = Buffer.alloc(types.length * STRUCTURE_BYTES);
  const address = koffi.address(block);
  types.forEach((type, position) => {
    const start = position * STRUCTURE_BYTES;
    block.writeUInt32LE(type, start);
    if (position < types.length - 1) block.writeBigUInt64LE(address + BigInt(start + STRUCTURE_BYTES), start + 8);
  });
  const body = (position: number): Buffer => block.subarray(position * STRUCTURE_BYTES + 16);
  const [main, id, driver, bus] = [body(0), body(1), body(2), body(3)];
  const UNSET = 0xffffffff;
  bus.writeUInt32LE(UNSET, 4);
  vulkan.properties(handle, block);

  const text = (buffer: Buffer, at: number): string => buffer.toString("utf8", at, buffer.indexOf(0, at));
  const hex = (buffer: Buffer, at: number, digits: number): string =>
    buffer.readUInt32LE(at).toString(16).padStart(digits, "0");
  return {
    name: text(main, 20),
    driver: `${text(driver, 4)} ${text(driver, 260)}`.trim() || "unknown",
    apiVersion: main.readUInt32LE(0),
    software: main.readUInt32LE(16) === TYPE_CPU,
    uuid: id.toString("hex", 0, 16),
    pciId: `${hex(main, 8, 4)}:${hex(main, 12, 4)}`,
    pciAddress:
      bus.readUInt32LE(4) === UNSET ? null : `${hex(bus, 0, 4)}:${hex(bus, 4, 2)}:${hex(bus, 8, 2)}.${hex(bus, 12, 1)}`,
  };
}

function listAdapters(vulkan: Vulkan): Adapter[] {
  const created = new BigUint64Array(1);
  if (vulkan.create({ sType: 1, pApplicationInfo: { sType: 0, apiVersion: API_1_1 } }, null, created) !== 0) return [];
  const count = Uint32Array.of(MAX_ADAPTERS);
  const handles = new BigUint64Array(MAX_ADAPTERS);
  try {
    if (vulkan.enumerate(created[0], count, handles) !== 0) return [];
    return [...handles.subarray(0, count[0])].map((handle) => describe(vulkan, handle));
  } finally {
    vulkan.destroy(created[0], null);
  }
}

/** What the variables that we have set were before. */
const original = new Map<string, string | undefined>();

function restoreEnv(): void {
  for (const [name, value] of original) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
}

export function vulkanSystem(): VulkanSystem {
  let vulkan: Vulkan;
  try {
    vulkan = bind();
  } catch {
    throw new Declined("WebGPU needs the Vulkan loader, libvulkan.so.1. Install libvulkan1 (or vulkan-loader).");
  }
  restoreEnv();
  return {
    drivers: installedDrivers(process.env),
    adaptersWith(env) {
      restoreEnv();
      for (const name of Object.keys(env)) original.set(name, process.env[name]);
      Object.assign(process.env, env);
      return listAdapters(vulkan);
    },
  };
}
