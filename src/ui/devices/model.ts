import type { Gpu } from "../../core/reading.ts";
import type { State } from "../state/state.ts";

export function deviceIds({ snapshot }: State): string[] {
  return snapshot ? [...snapshot.gpus.map(({ id }) => id), "cpu"] : [];
}

export function selectedDeviceId({ snapshot, fleet, selected }: State): string {
  const marked = fleet ? fleet.selected().slice(fleet.current.name.length + 1) : selected.devices;
  if (!snapshot || marked === "cpu") return "cpu";
  return (snapshot.gpus.find(({ id }) => id === marked) ?? snapshot.gpus[0])?.id ?? "cpu";
}

/** The selected one. The settings may name the software adapter, which has no row, and that holds until the user moves. */
export function deviceToRunOn(state: State): string {
  return state.selected.devices === "software" ? "software" : selectedDeviceId(state);
}

/** The GPU that the charts follow: the selected one, or the first while the CPU is selected. */
export function chartedGpu(state: State): Gpu | undefined {
  const id = selectedDeviceId(state);
  return state.snapshot?.gpus.find((gpu) => gpu.id === id) ?? state.snapshot?.gpus[0];
}
