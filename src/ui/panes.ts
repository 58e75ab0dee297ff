import { paintChart } from "./charts/pane.ts";
import { paintCores } from "./devices/cores.ts";
import { paintDevices } from "./devices/pane.ts";
import { paintQueue } from "./jobs/pane.ts";
import type { Layout } from "./layout.ts";
import { paintEvents } from "./pages/events.ts";
import { paintProcesses } from "./processes/pane.ts";
import type { Surface } from "./screen/grid.ts";
import type { State } from "./state/state.ts";

export interface PlacedPane {
  name: string;
  left: number;
  top: number;
  width: number;
  height: number;
  paint(surface: Surface, state: State): void;
  /** It shows no figure of a reading. */
  still?: boolean;
}

/** The dashboard's panes that have room, each in its place. */
export function placePanes(layout: Layout, columns: number): PlacedPane[] {
  const { devicesRows, noticeRows, chartRows, charts, lowerRows, queueColumns, side, sideColumns, eventRows } = layout;
  const lower = devicesRows + chartRows;
  const edge = (chart: number): number => Math.round((chart * columns) / charts.length);
  const sideRows = lowerRows - eventRows;
  const panes: PlacedPane[] = [
    {
      name: "devices",
      paint: (surface, state) => paintDevices(surface, state, noticeRows),
      left: 0,
      top: 0,
      width: columns,
      height: devicesRows,
    },
    ...charts.map(
      (name, at): PlacedPane => ({
        name,
        paint: (surface, state) => paintChart(surface, state, name),
        left: edge(at),
        top: devicesRows,
        width: edge(at + 1) - edge(at),
        height: chartRows,
      }),
    ),
    { name: "queue", paint: paintQueue, still: true, left: 0, top: lower, width: queueColumns, height: lowerRows },
    {
      name: side,
      paint: side === "processes" ? paintProcesses : paintCores,
      left: queueColumns,
      top: lower,
      width: sideColumns,
      height: sideRows,
    },
    {
      name: "events",
      paint: paintEvents,
      still: true,
      left: queueColumns,
      top: lower + sideRows,
      width: sideColumns,
      height: eventRows,
    },
  ];
  return panes.filter(({ width, height }) => width > 0 && height > 0);
}
