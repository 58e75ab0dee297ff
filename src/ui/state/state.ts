import type { CheckReport, CheckState } from "../../core/check.ts";
import type { Child } from "../../core/child-process.ts";
import type { CommandRequest } from "../../core/command.ts";
import type { MachineEvent } from "../../core/event.ts";
import type { FullReport } from "../../core/full-report.ts";
import type { Order, QueueState } from "../../core/job.ts";
import { Occupancy } from "../../core/occupancy.ts";
import type { Comparison } from "../../core/pairing.ts";
import type { GpuProcess, Snapshot } from "../../core/reading.ts";
import { NO_OPTIONS, type RunRequest } from "../../core/request.ts";
import type { Result } from "../../core/result.ts";
import type { Usage } from "../../core/usage.ts";
import type { Answer } from "../../core/why.ts";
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
  | { kind: "help" | "charts" }
  | { kind: "events"; selected?: MachineEvent }
  /** The latest, unless an earlier one was opened from a list. */
  | { kind: "check"; earlier?: CheckState }
  | { kind: "every-gpu"; event?: MachineEvent }
  | { kind: "usage"; spanMs: number; usage: Usage | { problem: string } | null }
  | { kind: "comparison"; title: string; comparison: Comparison; sides: [Result[], Result[]] }
  | { kind: "device"; id: string; report: FullReport | "reading" | null }
  | {
      kind: "job";
      id: string;
      /** Stored runs of the same thing, for its trend. */
      repeats: Result[];
    }
  /** `found` is null while the process is being watched. */
  | { kind: "profile"; pid: number; found: { result: Result; unkept: string | null } | { problem: string } | null }
  | { kind: "why"; title: string; found: Answer | { problem: string } | null }
  | { kind: "output"; id: string }
  | { kind: "process"; id: string; children: Child[] | null };

export type GpuChoice = { words: string } & Pick<CommandRequest, "gpus" | "devices">;

/** A question at the foot of the screen, which takes all keys until it is answered. */
export type Prompt = Question & {
  /** How many characters of its text follow the cursor. */
  behind?: number;
};

type Question =
  | { kind: "quit" | "filter" }
  | { kind: "tags"; text: string; problem?: string }
  | { kind: "export"; text: string; problem?: string; results: Result[]; comparison?: Comparison }
  /** `choices` are the GPUs that it may ask for, the chosen one first. */
  | { kind: "command"; text: string; problem?: string; choices: GpuChoice[] }
  | { kind: "rerun"; text: string; problem?: string; result: Result }
  | { kind: "check" }
  /** `tagged` are all the unfinished jobs with the tag of these. */
  | { kind: "stop"; tagged?: Order[]; jobs: Order[]; thenQuit: boolean }
  /** `answer` queues the run, now or for when the GPU is free. */
  | { kind: "in-use"; use: string; answer(wait: boolean): void }
  | { kind: "delete"; result: Result }
  | { kind: "signal"; target: GpuProcess; signal: NodeJS.Signals };

export interface ChartView {
  /** The name of the GPUs' reading. */
  reading: string;
  /** Null until the user zooms. */
  spanMs: number | null;
  /** While the charts are of an earlier time, which is where it ends. */
  past: History | null;
}

/** What a queued command printed. */
export interface Output {
  id: string;
  /** The last ones, of which the very last may not be whole yet. */
  lines: { text: string }[];
  /** There was more before them. */
  cut: boolean;
  ended: boolean;
  problem?: string;
}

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
  view: ChartView;
  occupancy: Occupancy;
  /** Those that this screen has seen, and those of the recording once it has been read. Oldest first. */
  events: MachineEvent[];
  pastEvents: MachineEvent[] | null;
  /** How many of those that it has seen are no longer in `events`. */
  droppedEvents: number;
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
  /** The latest that have finished, oldest first. */
  checks: CheckReport[];
  mouse: boolean;
  focus: Pane;
  /** By id, so that the mark stays on the same thing when a list changes. Null until the user moves. */
  selected: Record<Pane, string | null>;
  processSort: number;
  processFilter: string;
  page: Page | null;
  scroll: number;
  /** Of the command whose page is open. */
  output: Output | null;
  picker: PickerState | null;
  prompt: Prompt | null;
  message: { text: string; tone?: Tone } | null;
  /** What `r` runs. */
  chosen: Omit<RunRequest, "devices">;
}

/** What a reading changes. */
export type Seen = Pick<State, "snapshot" | "history" | "occupancy" | "events" | "droppedEvents">;

export function initialState(
  given: Pick<State, "columns" | "rows" | "unicode" | "readonly" | "mouse">,
  intervalMs: number,
): State {
  return {
    ...given,
    fleet: null,
    snapshot: null,
    history: new History(intervalMs),
    view: { reading: "utilizationPercent", spanMs: null, past: null },
    occupancy: new Occupancy(intervalMs),
    events: [],
    pastEvents: null,
    droppedEvents: 0,
    replay: null,
    queue: { jobs: [], pauseReason: null },
    results: [],
    stored: null,
    historyFilter: "",
    marked: [],
    check: null,
    checks: [],
    focus: "devices",
    selected: { devices: null, queue: null, processes: null, history: null },
    processSort: 0,
    processFilter: "",
    page: null,
    scroll: 0,
    output: null,
    picker: null,
    prompt: null,
    message: null,
    chosen: { targets: ["matmul"], engines: ["auto"], set: {}, options: NO_OPTIONS, tag: null, together: false },
  };
}
