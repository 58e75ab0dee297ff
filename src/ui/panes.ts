import { paintCharts } from "./charts/pane.ts";
import { paintCores } from "./devices/cores.ts";
import { paintDevices } from "./devices/pane.ts";
import { paintQueue } from "./jobs/pane.ts";
import type { Layout, PaneName, Placed } from "./layout.ts";
import { paintEvents } from "./pages/events.ts";
import { paintProcesses } from "./processes/pane.ts";
import type { Surface } from "./screen/grid.ts";
import type { State } from "./state/state.ts";

interface Painted {
  paint(surface: Surface, state: State): void;
  /** It shows no figure of a reading. */
  still?: boolean;
}

/** The dashboard's panes that have room, each with what paints it. */
export function placePanes({ noticeRows, panes }: Layout): (Placed & Painted)[] {
  const painters: Record<PaneName, Painted> = {
    devices: { paint: (surface, state) => paintDevices(surface, state, noticeRows) },
    charts: { paint: paintCharts },
    processes: { paint: paintProcesses },
    cores: { paint: paintCores },
    queue: { paint: paintQueue, still: true },
    events: { paint: paintEvents, still: true },
  };
  return panes.map((pane) => ({ ...pane, ...painters[pane.name] }));
}
