// The device and engine that `setup` saved. They are tried first, and give way with a warning when they are gone.
import { deviceLabel } from "../../core/device.ts";
import { UserError } from "../../core/errors.ts";
import type { Device } from "../../core/job.ts";
import type { Snapshot } from "../../core/reading.ts";
import type { Engine } from "../../engines/engine.ts";
import { findEngine } from "../../engines/list.ts";
import { findDevices } from "./devices.ts";
import { type MachineView, type Placement, placeAuto, placeOn, type Task } from "./place.ts";

export interface Preference {
  device: string | null;
  /** It is for the saved device, or for any when none is saved. */
  engine: string | null;
  /** The user named the devices this time. */
  deviceOverridden: boolean;
}

export const NO_PREFERENCE: Preference = { device: null, engine: null, deviceOverridden: false };

const CHOOSE_AGAIN = "`gpubench-tui setup` chooses again.";

export function savedDevice(name: string, snapshot: Snapshot): Device | undefined {
  try {
    return findDevices(name, snapshot)[0];
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

export const whyNotSaved = (name: string, instead: Device): string =>
  `The saved device ${name} is gone, so ${deviceLabel(instead)} (${instead.name}) is used. ${CHOOSE_AGAIN}`;

async function onDevice(
  device: Device,
  engine: Engine | null,
  task: Task,
  view: MachineView,
  saved: Preference,
): Promise<Placement> {
  const applies = saved.device === null || savedDevice(saved.device, view.snapshot)?.id === device.id;
  const first = !engine && applies && saved.engine ? findEngine(saved.engine) : null;
  if (!first?.suits(device)) return placeOn(device, engine, task, view);
  const tried = await placeOn(device, first, task, view);
  if (tried.skipReason === null) return tried;
  const next = await placeOn(device, null, task, view);
  // No engine does every workload, so one that declines is no news.
  if (next.skipReason === null && tried.problem !== "declined")
    next.warnings.push(`The saved engine ${first.name} cannot be used, so ${next.engine} is. ${tried.skipReason}`);
  return next;
}

/** Null stands for `auto`. */
export async function place(
  device: Device | null,
  engine: Engine | null,
  task: Task,
  view: MachineView,
  saved: Preference,
): Promise<Placement> {
  if (device) return onDevice(device, engine, task, view, saved);
  async function best(): Promise<Placement> {
    const found = await placeAuto(engine, task, view);
    if (engine || !saved.engine || found.skipReason !== null) return found;
    const placed = await onDevice(found.device, null, task, view, saved);
    return { ...placed, warnings: [...new Set([...found.warnings, ...placed.warnings])] };
  }
  if (saved.device === null || saved.deviceOverridden) return best();
  const wanted = savedDevice(saved.device, view.snapshot);
  if (wanted && engine && !engine.suits(wanted)) return best();
  const tried = wanted && (await onDevice(wanted, engine, task, view, saved));
  if (tried?.skipReason === null) return tried;
  const next = await best();
  if (tried && next.skipReason !== null) return tried;
  next.warnings.unshift(
    tried
      ? `The saved device (${deviceLabel(tried.device)}) cannot run this, so ${deviceLabel(next.device)} is used. ${tried.skipReason}`
      : whyNotSaved(saved.device, next.device),
  );
  return next;
}
