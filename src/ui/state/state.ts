import type { CheckState } from "../../core/check.ts";
import type { FullReport } from "../../core/full-report.ts";
import type { QueueState } from "../../core/job.ts";
import type { Compared } from "../../core/pairing.ts";
import type { GpuProcess, Snapshot } from "../../core/reading.ts";
import { NO_OPTIONS, type RunRequest } from "../../core/request.ts";
import type { Result } from "../../core/result.ts";
import type { MachineEvent } from "../../text/events.ts";
import type { Tone } from "../../text/facts.ts";
import type { PickerState } from "../picker/model.ts";
import type { Surface } from "../screen/grid.ts";
import type { Remote } from "../services.ts";
import { History } from "./history.ts";

/** The history has the whole screen while it has the focus. */
export const PANES = ["devices", "queue", "processes", "history"] as const;

export type Pane = (typeof PANES)[number];

/** What takes the place of the dashboard. */
export type Page =
  | { kind: "help" | "events" | "check" | "charts" }
  | { kind: "comparison"; compared: Compared; marked: [Result, Result] }
  | { kind: "device"; id: string; report: FullReport | "reading" | null }
  | {
      kind: "job";
      id: string;
      /** Stored runs of the same thing, for its trend. */
      repeats: Result[];
    }
  | { kind: "process"; id: string };

/** A question at the foot of the screen, which takes all keys until it is answered. */
export type Prompt =
  | { kind: "quit" | "filter" }
  | { kind: "delete"; result: Result }
  | { kind: "signal"; target: GpuProcess; signal: NodeJS.Signals };

export interface ReplayState {
  name: string;
  position: number;
  length: number;
  playing: boolean;
  speed: number;
}

/** With --host. The rest of the state is that of the current host. */
export interface FleetState {
  current: Remote;
  /** The rows of the device list, and the one that has the mark. */
  ids(): string[];
  selected(): string;
  paint(surface: Surface, state: State, noticeRows: number): void;
}

export interface State {
  fleet: FleetState | null;
  columns: number;
  rows: number;
  unicode: boolean;
  readonly: boolean;
  snapshot: Snapshot | null;
  history: History;
  /** Oldest first. */
  events: MachineEvent[];
  replay: ReplayState | null;
  queue: QueueState;
  /** The latest, oldest first. */
  results: Result[];
  /** What the history lists, while it is open. */
  stored: { results: Result[]; older: number } | null;
  historyFilter: string;
  /** A and B, for a comparison. */
  marked: Result[];
  check: CheckState | "starting" | null;
  mouse: boolean;
  focus: Pane;
  /** By id, so that the mark stays on the same thing when a list changes. Null until the user moves. */
  selected: Record<Pane, string | null>;
  processSort: number;
  processFilter: string;
  page: Page | null;
  scroll: number;
  picker: PickerState | null;
  prompt: Prompt | null;
  message: { text: string; tone?: Tone } | null;
  /** What `r` runs. */
  chosen: Omit<RunRequest, "devices">;
}

/** What a reading changes. */
export type Seen = Pick<State, "snapshot" | "history" | "events">;

export function initialState(
  given: Pick<State, "columns" | "rows" | "unicode" | "readonly" | "mouse">,
  intervalMs: number,
): State {
  return {
    ...given,
    fleet: null,
    snapshot: null,
    history: new History(intervalMs),
    events: [],
    replay: null,
    queue: { jobs: [], pauseReason: null },
    results: [],
    stored: null,
    historyFilter: "",
    marked: [],
    check: null,
    focus: "devices",
    selected: { devices: null, queue: null, processes: null, history: null },
    processSort: 0,
    processFilter: "",
    page: null,
    scroll: 0,
    picker: null,
    prompt: null,
    message: null,
    chosen: { targets: ["matmul"], engines: ["auto"], set: {}, options: NO_OPTIONS, tag: null, together: false },
  };
}
