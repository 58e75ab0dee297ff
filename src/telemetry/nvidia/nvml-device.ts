import {
  type Argument,
  cString,
  GPU_IS_LOST,
  GPU_NOT_FOUND,
  type Nvml,
  RESET_REQUIRED,
  SUCCESS,
  u32,
  u64,
} from "./nvml.ts";

/** No power, a timeout, an interrupt problem, a corrupt InfoROM, an invalid state, and Unknown Error. */
const ERRORS = new Set([8, 10, 11, 14, 29, 999]);
/** The queries that every healthy card answers or refuses cleanly. Others, such as the fan's, fail on WSL2 and laptops. */
const VITAL = new Map([
  ["DeviceGetUtilizationRates", "utilisation"],
  ["DeviceGetMemoryInfo", "memory"],
  ["DeviceGetTemperature", "temperature"],
  ["DeviceGetPowerUsage", "power"],
  ["DeviceGetClockInfo", "clocks"],
  ["DeviceGetEccMode", "ECC counts"],
  ["DeviceGetTotalEccErrors", "ECC counts"],
  ["DeviceGetRemappedRows", "remapped rows"],
]);
/** Their newer versions, after which the older is not asked. */
const NEWER = new Map([
  ["DeviceGetMemoryInfo_v2", "DeviceGetMemoryInfo"],
  ["DeviceGetTemperatureV", "DeviceGetTemperature"],
]);
const FIELD_BYTES = 40;
const TEXT_BYTES = 96;
const out = Buffer.alloc(TEXT_BYTES);
const spare = Buffer.alloc(8);

/** nvmlValue_t's members, in the order of nvmlValueType_t. */
const FIELD_READERS: readonly ((struct: Buffer, offset: number) => number | null)[] = [
  (struct, offset) => struct.readDoubleLE(offset),
  u32,
  u64,
  u64,
  u64,
  (struct, offset) => struct.readInt32LE(offset),
  (struct, offset) => struct.readUInt16LE(offset),
];

/** The handle of a card or a MIG instance. Each query gives null when it fails. */
export class Device {
  readonly nvml: Nvml;
  readonly handle: bigint;
  /** The status that said the card is gone. The handle is not used again, because that can crash the library. */
  lost: number | null = null;
  /** The vital calls whose latest answer was an error. */
  private readonly failing = new Set<string>();

  constructor(nvml: Nvml, handle: bigint) {
    this.nvml = nvml;
    this.handle = handle;
  }

  /** `name` is the whole name less `nvml`. */
  call(name: string, ...args: Argument[]): number {
    if (this.lost !== null) return this.lost;
    const status = this.nvml.call(name, this.handle, ...args);
    if (status === GPU_IS_LOST || status === RESET_REQUIRED || status === GPU_NOT_FOUND) this.lost = status;
    if (status !== SUCCESS && ERRORS.has(status) && VITAL.has(name)) this.failing.add(name);
    else if (this.failing.size > 0 && status === SUCCESS) this.failing.delete(NEWER.get(name) ?? name);
    return status;
  }

  failedQueries(): string[] | null {
    return this.failing.size === 0 ? null : [...new Set([...this.failing].flatMap((name) => VITAL.get(name) ?? []))];
  }

  ok(name: string, ...args: Argument[]): boolean {
    return this.call(name, ...args) === SUCCESS;
  }

  uint(name: string, ...selectors: number[]): number | null {
    return this.ok(name, ...selectors, out) ? u32(out) : null;
  }

  /** The first of two results. */
  firstUint(name: string): number | null {
    return this.ok(name, out, spare) ? u32(out) : null;
  }

  ulong(name: string, ...selectors: number[]): number | null {
    return this.ok(name, ...selectors, out) ? u64(out) : null;
  }

  text(name: string): string | null {
    return this.ok(name, out, TEXT_BYTES) ? cString(out) : null;
  }

  /** One of the NVML_FI_* values. */
  field(id: number, scope = 0): number | null {
    out.fill(0, 0, FIELD_BYTES).writeUInt32LE(id);
    out.writeUInt32LE(scope, 4);
    if (!this.ok("DeviceGetFieldValues", 1, out) || out.readUInt32LE(28) !== SUCCESS) return null;
    return FIELD_READERS[out.readUInt32LE(24)]?.(out, 32) ?? null;
  }
}
