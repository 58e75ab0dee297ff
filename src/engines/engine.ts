import type { Device } from "../core/job.ts";
import { ABILITIES, type Ability, type Backend, type Demand } from "../graph/backend.ts";

export interface OpenOptions {
  threads: number;
  /** Other GPUs that the job will copy to. */
  peers?: readonly Device[];
  /** What the job needs besides graphs. */
  ability?: Ability;
}

/** Whether an engine can use a device on this machine. */
export type Availability =
  | {
      usable: true;
      /** What the engine calls the device. */
      name?: string;
      /** Of the libraries that would do the work. */
      versions?: Record<string, string>;
      /** Why it can only hold and copy data here, and the fix. */
      cannotCompute?: string;
      /** What a card's ceiling is computed from. */
      smCount?: number;
      memoryBusBits?: number;
    }
  | {
      usable: false;
      /** One line with the cause and the fix. */
      reason: string;
      /** Its driver is installed and does not start: a fault of the machine, and not a missing part. */
      broken?: true;
    };

/** The part of an engine that loads native code, and so runs only in a probe or a job's process. */
export interface Driver {
  /** `all` are the devices that this process will be asked about. */
  availability(device: Device, all?: readonly Device[]): Promise<Availability>;
  /** Throws Declined when the device cannot be used. */
  open(device: Device, options: OpenOptions): Promise<Backend>;
}

export interface Engine {
  name: string;
  /** Whether it is meant for this kind of device at all. */
  suits(device: Device): boolean;
  /** What it is meant for, to finish "NAME runs on …". */
  suitsWhat: string;
  /** Where it is offered with less confidence. Every engine is, on AMD and Intel GPUs. */
  experimentalOn?(device: Device): boolean;
  /** `auto` never picks it. */
  onlyByName?: true;
  /** Why it cannot do this, or null. */
  declines(demand: Demand, device: Device): string | null;
  /** What it can do besides running graphs. */
  abilities?: readonly Ability[];
  load(): Promise<Driver>;
}

/** Why an engine cannot meet a demand, for want of an ability or by its own account. Null when it can. */
export function whyDeclined(engine: Engine, demand: Demand, device: Device): string | null {
  const { ability } = demand;
  if (ability && !engine.abilities?.includes(ability)) return `${engine.name} cannot ${ABILITIES[ability]}.`;
  return engine.declines(demand, device);
}
