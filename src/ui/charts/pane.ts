// Which charts the dashboard shows: one for every GPU where there is room, and else those of the selected one.
import type { Gpu, Server, Snapshot } from "../../core/reading.ts";
import { HOST_SERIES, SERVER_SERIES } from "../../core/series.ts";
import { serverKey, serversOn } from "../../core/server.ts";
import { unknownHost } from "../../core/unknown.ts";
import { chartedGpu } from "../devices/model.ts";
import type { Surface } from "../screen/grid.ts";
import type { State } from "../state/state.ts";
import { type Chart, chartOf } from "./chart.ts";
import { bestAcross, inRows, LEAST_TILE, paintTiles } from "./tiles.ts";
import { gpuSeries } from "./view.ts";

/** What is shown of a GPU beside the chosen reading, as there is room. */
const DETAILS = ["utilizationPercent", "memoryUsedBytes", "powerWatts", "temperatureCelsius"];
/** From this many rows on, few GPUs get more charts rather than taller ones. */
const TALL_ROWS = 14;
const SERVER_TILE_COLUMNS = 26;

export function gpuChart(gpu: Gpu, name: string, owner = `GPU ${gpu.index}`): Chart {
  return chartOf(gpu.id, owner, gpuSeries(name), gpu, gpu.status === "ok");
}

export function everyGpuCharts(state: State): Chart[] {
  const gpus = state.snapshot?.gpus ?? [];
  const [peers, selected] = [gpus.map(({ id }) => id), chartedGpu(state)];
  return gpus.map((gpu) =>
    Object.assign(gpuChart(gpu, state.view.reading), { peers, selected: gpus.length > 1 && gpu === selected }),
  );
}

/** Its use and its memory, and then the other readings that it gives. */
export function hostCharts({ snapshot, history }: State): Chart[] {
  return HOST_SERIES.filter(({ name }, at) => at < 2 || history.has("cpu", name)).map((series) =>
    chartOf("cpu", "", series, snapshot?.host ?? unknownHost(), snapshot?.stale === false),
  );
}

/** Those of its readings that it has given. */
export function serverCharts({ history, snapshot }: State, server: Server): Chart[] {
  const key = serverKey(server);
  return SERVER_SERIES.filter(({ name }) => history.has(key, name)).map((series, at) =>
    chartOf(key, at === 0 ? (server.engine ?? "") : "", series, server, snapshot?.stale === false),
  );
}

/** A row for the selected card's server, or else for the first. */
function serverRow(state: State, width: number): Chart[] {
  const [gpu, all] = [chartedGpu(state), state.snapshot?.servers ?? []];
  const server = (gpu && serversOn(state.snapshot, gpu)[0]) ?? all[0];
  return server ? serverCharts(state, server).slice(0, Math.max(1, Math.floor(width / SERVER_TILE_COLUMNS))) : [];
}

function rowsFor(state: State, { gpus }: Snapshot, width: number, height: number): Chart[][] {
  const most = Math.max(1, Math.floor(width / LEAST_TILE.columns));
  const host = hostCharts(state);
  const gpu = chartedGpu(state);
  if (!gpu)
    return [host.slice(0, Math.min(2, most)), height >= TALL_ROWS ? host.slice(2, 2 + Math.min(4, most)) : []].filter(
      (row) => row.length > 0,
    );
  const { reading } = state.view;
  const readings = (of: Gpu): string[] => [
    reading,
    ...DETAILS.filter((name) => name !== reading && (name === DETAILS[1] || state.history.has(of.id, name))),
  ];
  const details = (of: Gpu, count: number): Chart[] =>
    readings(of)
      .slice(0, count)
      .map((name) => gpuChart(of, name));
  const roomy = Math.max(2, Math.min(4, Math.floor(most / 1.5)));
  if (gpus.length <= 2 && height >= (gpus.length + 1) * (LEAST_TILE.rows + 1))
    return [...gpus.map((each) => details(each, roomy)), host.slice(0, roomy)];
  const across = gpus.length > 1 ? bestAcross(gpus.length, width, height, 1) : null;
  if (across)
    return [...inRows(everyGpuCharts(state), across), [...details(gpu, roomy - 1).slice(1), ...host.slice(0, 2)]];
  const mixed = gpus.length > 1 ? bestAcross(gpus.length + 2, width, height) : null;
  if (mixed) return inRows([...everyGpuCharts(state), ...host.slice(0, 2)], mixed);
  return [[...details(gpu, 2), ...host.slice(0, 2)].slice(0, most)];
}

export function paintCharts(surface: Surface, state: State): void {
  const { snapshot } = state;
  const { width, height } = surface;
  const served = serverRow(state, width);
  // With room for one row only, a server's charts say more than its card's.
  const share = height < 2 * LEAST_TILE.rows ? height : Math.max(LEAST_TILE.rows, Math.floor(height / 3));
  const rest = served.length > 0 ? height - share : height;
  if (rest < height) paintTiles(surface.part(0, rest, width, share), state, [served]);
  if (rest === 0) return;
  paintTiles(
    surface.part(0, 0, width, rest),
    state,
    snapshot ? rowsFor(state, snapshot, width, rest) : [hostCharts(state)],
  );
}
