// The device list of several hosts. A row's id is its host, a space, and its device, which a host's own row lacks.

import { joined, plural, printable } from "../../core/strings.ts";
import { FULL_NAMES_FROM_COLUMNS, paintDeviceList } from "../devices/pane.ts";
import { type Row, rowOfGpu, rowOfHost } from "../devices/rows.ts";
import { clip } from "../screen/cells.ts";
import type { Line, Surface } from "../screen/grid.ts";
import { BOLD, CYAN, DIM, RED, YELLOW } from "../screen/style.ts";
import type { State } from "../state/state.ts";
import type { HostView } from "./host.ts";

const BLANK = {
  index: "",
  name: "",
  busyPercent: null,
  memoryPercent: null,
  memory: "",
  temperature: "",
  power: "",
  clock: "",
  usedBy: [],
  stale: false,
};

export const hostOf = (id: string): string => id.slice(0, id.indexOf(" "));

export function rowIds({ remote, own: { snapshot } }: HostView): string[] {
  return ["", ...(snapshot ? [...snapshot.gpus.map(({ id }) => id), "cpu"] : [])].map((id) => `${remote.name} ${id}`);
}

function heading({ remote, own, slow }: HostView, width: number): Line {
  const { name, trouble, absence } = remote;
  const jobs = own.queue.jobs.length;
  const fault = own.snapshot?.notices.find(({ kind }) => kind === "fault")?.message;
  const calm = joined([plural(own.snapshot?.gpus.length ?? 0, "GPU"), jobs > 0 && plural(jobs, "job")]);
  const said = trouble ?? (slow ? "Slow: its readings are overdue." : (fault ?? absence ?? calm));
  const style = remote.connecting ? DIM : trouble || fault ? RED : slow || absence ? YELLOW : DIM;
  return [
    { text: name, style: CYAN | BOLD },
    { text: clip(`  ${printable(said)}`, Math.max(0, width - name.length)).padEnd(width), style },
  ];
}

function rowOf(id: string, { remote, own }: HostView, brief: boolean): Row {
  const { snapshot } = own;
  const device = id.slice(remote.name.length + 1);
  const gpu = snapshot?.gpus.find((each) => each.id === device);
  if (!snapshot || device === "") return { ...BLANK, id, state: { words: "", tone: "muted" } };
  return { ...(gpu ? rowOfGpu(gpu, own, brief) : rowOfHost(snapshot.host, snapshot.stale, own, brief)), id };
}

export function paintFleet(
  surface: Surface,
  state: State,
  noticeRows: number,
  hosts: ReadonlyMap<string, HostView>,
): void {
  const ids = state.fleet?.ids() ?? [];
  const viewOf = (id: string): HostView => hosts.get(hostOf(id)) as HostView;
  const away = [...hosts.values()].filter(({ remote, slow }) => remote.trouble || slow).length;
  const { rows, body } = paintDeviceList(surface, state, noticeRows, {
    title: `Devices of ${plural(hosts.size, "host")}${away > 0 ? `, ${away} not answering` : ""}`,
    count: ids.length,
    selected: ids.indexOf(state.fleet?.selected() ?? ""),
    rowAt: (place) =>
      rowOf(ids[place] as string, viewOf(ids[place] as string), state.columns < FULL_NAMES_FROM_COLUMNS),
  });
  for (const [y, { id, index }] of rows.entries())
    if (index === "") body.line(1, y, heading(viewOf(id), body.width - 1));
}
