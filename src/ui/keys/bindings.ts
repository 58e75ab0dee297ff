// Every key of the dashboard and its pages. The key bar and the help page are made from this list.

import { openPicker } from "../picker/keys.ts";
import { SORTS } from "../processes/model.ts";
import { allEvents } from "../state/events.ts";
import type { Page, State } from "../state/state.ts";
import { askToCheck, askToQuit, askToSignal, pointedProcess, runChosen, stopJob, togglePause } from "./actions.ts";
import { askForCommand, askToRerun, commandInView, toggleOutput } from "./command-actions.ts";
import { changePane, goBack, move, openDetails, showPage, toggleMouse } from "./navigation.ts";
import { profileProcess } from "./profile.ts";
import {
  askForTags,
  askToExport,
  compareMarked,
  pointedRow,
  remove,
  reorder,
  runAgain,
  toggleHistory,
  toggleMark,
} from "./result-actions.ts";
import type { Session } from "./session.ts";
import { changeReading, jumpToEvent, pan, showEvents, showUsage, zoom } from "./time-actions.ts";
import { askedAbout, askWhy } from "./why.ts";

export const GROUPS = [
  "Runs",
  "Charts and the past",
  "Moving about",
  "Queue and history",
  "Processes",
  "Replay",
] as const;

interface Binding {
  group: (typeof GROUPS)[number];
  keys: string[];
  shown: string;
  help: string;
  /** Where it works. By default, everywhere. */
  when?(state: State): boolean;
  /** Its word in the key bar, or false to stay out of it. */
  hint?(state: State): string | false;
  /** On a narrow screen, hints with a higher number go first. */
  rank?: number;
  act(session: Session, key: string): void;
}

const PAGE_STEP = 10;
const MOVES: Record<string, number> = {
  up: -1,
  k: -1,
  down: 1,
  j: 1,
  pageup: -PAGE_STEP,
  pagedown: PAGE_STEP,
  home: -1e9,
  end: 1e9,
};

/** As in nvitop. Its k moves here. */
const SIGNAL_KEYS: Record<string, NodeJS.Signals> = { T: "SIGTERM", K: "SIGKILL", I: "SIGINT" };

const onDashboard = (state: State): boolean => state.page === null;
const inProcesses = (state: State): boolean => onDashboard(state) && state.focus === "processes";
const inHistory = (state: State): boolean => onDashboard(state) && state.focus === "history";
const inReplay = (state: State): boolean => state.replay !== null;
const canRun = (state: State): boolean =>
  !state.readonly && onDashboard(state) && !inProcesses(state) && !inHistory(state);
const showsUnfinished = (state: State): boolean =>
  state.page?.kind === "check"
    ? state.queue.jobs.some(({ job }) => job.checkId)
    : Boolean(pointedRow(state)?.queued ?? pointedRow(state)?.check?.unfinished);
const onResult = (state: State): boolean => Boolean(pointedRow(state)?.result);
const onWaiting = (state: State): boolean => !state.readonly && pointedRow(state)?.queued?.status === "waiting";
const isPage = (state: State, ...kinds: Page["kind"][]): boolean => kinds.some((kind) => kind === state.page?.kind);
const onOverview = (state: State): boolean => onDashboard(state) && state.focus === "devices";
const onCharts = (state: State): boolean => isPage(state, "every-gpu", "device", "process");
const togglePage = (session: Session, kind: "help" | "check" | "charts" | "every-gpu"): void =>
  showPage(session, session.store.state.page?.kind === kind ? null : { kind });

export const BINDINGS: readonly Binding[] = [
  {
    group: "Runs",
    keys: ["r"],
    shown: "r",
    help: "run the chosen workload on the selected device (matmul at first)",
    hint: (state) => canRun(state) && "run",
    rank: 0,
    act: runChosen,
  },
  {
    group: "Runs",
    keys: ["a"],
    shown: "a",
    help: "choose a workload, its parameters and its device",
    hint: (state) => canRun(state) && "add",
    rank: 1,
    act: openPicker,
  },
  {
    group: "Runs",
    keys: ["!"],
    shown: "!",
    help: "queue a command of your own, which waits for free GPUs",
    hint: (state) => canRun(state) && "command",
    rank: 3.5,
    act: askForCommand,
  },
  {
    group: "Runs",
    keys: ["l"],
    shown: "l",
    help: "a command's output, as it comes",
    hint: (state) => (onDashboard(state) || isPage(state, "job")) && commandInView(state) !== undefined && "output",
    rank: 1,
    act: toggleOutput,
  },
  {
    group: "Runs",
    keys: ["y"],
    shown: "y",
    help: "say why the selected command or process died, or whether it is stuck",
    hint: (state) =>
      !inReplay(state) && !onOverview(state) && !isPage(state, "why") && askedAbout(state) !== null && "why",
    rank: 2,
    act: (session) => void askWhy(session),
  },
  {
    group: "Runs",
    keys: ["x"],
    shown: "x",
    help: "stop the selected job, or the running one; for a command it asks first, and offers all of its tag",
    hint: (state) => (canRun(state) || (!state.readonly && showsUnfinished(state))) && "stop",
    rank: 1,
    act: stopJob,
  },
  {
    group: "Runs",
    keys: ["c"],
    shown: "c",
    help: "check whether the GPUs are healthy and as fast as they should be; it asks before it loads the free ones",
    hint: (state) => canRun(state) && "check",
    rank: 2,
    act: askToCheck,
  },
  {
    group: "Runs",
    keys: ["C"],
    shown: "C",
    help: "the latest check's findings",
    act: (session) => togglePage(session, "check"),
  },
  {
    group: "Queue and history",
    keys: ["m"],
    shown: "m",
    help: "mark a result as A or B",
    hint: (state) => onResult(state) && "mark",
    rank: 2,
    act: toggleMark,
  },
  {
    group: "Queue and history",
    keys: ["v"],
    shown: "v",
    help: "compare the two marked results, each with its stored repeats",
    hint: (state) => onDashboard(state) && state.marked.length === 2 && "compare",
    rank: 0,
    act: compareMarked,
  },
  {
    group: "Queue and history",
    keys: ["V"],
    shown: "V",
    help: "compare all the results of two tags",
    hint: (state) => inHistory(state) && "tags",
    rank: 3,
    act: askForTags,
  },
  {
    group: "Queue and history",
    keys: ["w"],
    shown: "w",
    help: "export the open result, the comparison or the listed results to a file",
    hint: (state) => (inHistory(state) || onResult(state) || isPage(state, "comparison")) && "export",
    rank: 3,
    act: askToExport,
  },
  {
    group: "Queue and history",
    keys: ["R"],
    shown: "R",
    help: "run it again",
    hint: (state) => !state.readonly && onResult(state) && "again",
    rank: 2,
    act: runAgain,
  },
  {
    group: "Queue and history",
    keys: ["E"],
    shown: "E",
    help: "run a command again with more arguments",
    hint: (state) => !state.readonly && pointedRow(state)?.result?.kind === "command" && "change",
    rank: 3,
    act: askToRerun,
  },
  {
    group: "Queue and history",
    keys: ["d"],
    shown: "d",
    help: "take a waiting job out of the queue, or delete a result, after asking",
    hint: (state) => (onWaiting(state) ? "remove" : !state.readonly && onResult(state) && "delete"),
    rank: 2,
    act: remove,
  },
  {
    group: "Queue and history",
    keys: ["<", ">", "{", "}"],
    shown: "< >",
    help: "move a waiting job earlier or later; { makes it the first and } the last",
    hint: (state) => onWaiting(state) && "move",
    rank: 2,
    act: (session, key) => reorder(session, { "<": -1, ">": 1, "{": -1e9, "}": 1e9 }[key] ?? 0),
  },
  {
    group: "Queue and history",
    keys: ["g"],
    shown: "g",
    help: "chart the listed results: speed-up, time against size, and trends",
    when: (state) => state.focus === "history",
    hint: (state) => inHistory(state) && "charts",
    rank: 2,
    act: (session) => togglePage(session, "charts"),
  },
  {
    group: "Queue and history",
    keys: ["/"],
    shown: "/",
    help: "filter the history, as in: matmul device:0 tag:night since:7d",
    when: inHistory,
    hint: () => "filter",
    rank: 1,
    act: ({ store }) => store.set({ prompt: { kind: "filter" } }),
  },
  {
    group: "Runs",
    keys: ["p"],
    shown: "p",
    help: "pause or resume the queue",
    hint: (state) => canRun(state) && (state.queue.pauseReason ? "resume" : state.focus === "queue" && "pause"),
    rank: 2,
    act: togglePause,
  },
  {
    group: "Replay",
    keys: [" "],
    shown: "Space",
    help: "pause or play",
    when: inReplay,
    hint: (state) => (state.replay?.playing ? "pause" : "play"),
    rank: 0,
    act: ({ player }) => player?.toggle(),
  },
  {
    group: "Replay",
    keys: ["left", "right", ",", "."],
    shown: "← →",
    help: "ten readings back or on; , and . go by one",
    when: inReplay,
    hint: () => "seek",
    rank: 1,
    act: ({ player }, key) => player?.step({ left: -10, right: 10, ",": -1, ".": 1 }[key] ?? 0),
  },
  {
    group: "Replay",
    keys: ["[", "]", "0", "$"],
    shown: "[ ]",
    help: "a tenth of the file back or on; 0 is its start and $ its end",
    when: inReplay,
    hint: () => "jump",
    rank: 4,
    act: ({ player, store }, key) =>
      player?.step(
        Math.ceil((store.state.replay?.length ?? 0) / 10) * ({ "[": -1, "]": 1, "0": -10, $: 10 }[key] ?? 0),
      ),
  },
  {
    group: "Replay",
    keys: ["+", "=", "-"],
    shown: "+ -",
    help: "faster or slower",
    when: inReplay,
    hint: () => "speed",
    rank: 5,
    act: ({ player }, key) => player?.changeSpeed(key === "-" ? -1 : 1),
  },
  {
    group: "Charts and the past",
    keys: ["g"],
    shown: "g",
    help: "a chart for every GPU, on the whole screen",
    hint: (state) => onOverview(state) && "graphs",
    rank: 2,
    act: (session) => togglePage(session, "every-gpu"),
  },
  {
    group: "Charts and the past",
    keys: ["z", "Z", "-", "+", "="],
    shown: "z Z",
    help: "zoom out or in, from a minute to a week; outside a replay also - and +",
    when: (state) =>
      onCharts(state) || (onDashboard(state) && !inHistory(state)) || (isPage(state, "usage") && !inReplay(state)),
    hint: (state) => (isPage(state, "usage") ? "period" : (onCharts(state) || onOverview(state)) && "zoom"),
    rank: 2.5,
    act: (session, key) => zoom(session, key === "z" || key === "-" ? 1 : -1),
  },
  {
    group: "Charts and the past",
    keys: ["n", "N"],
    shown: "n",
    help: "chart the next reading: memory, power, temperature and so on; N goes back",
    when: (state) =>
      Boolean(state.snapshot?.gpus.length) && (isPage(state, "every-gpu") || (onDashboard(state) && !inHistory(state))),
    hint: (state) => (onOverview(state) || !onDashboard(state)) && "reading",
    rank: 4.5,
    act: (session, key) => changeReading(session, key === "n" ? 1 : -1),
  },
  {
    group: "Charts and the past",
    keys: ["left", "right"],
    shown: "← →",
    help: "move the charts back or on in time; Esc returns to now",
    when: (state) => !inReplay(state) && (onCharts(state) || onOverview(state)),
    hint: (state) => onCharts(state) && "time",
    rank: 2,
    act: (session, key) => pan(session, key === "left" ? -1 : 1),
  },
  {
    group: "Charts and the past",
    keys: ["u"],
    shown: "u",
    help: "usage: what each GPU and each user did",
    hint: (state) => onOverview(state) && "usage",
    rank: 3,
    act: (session) => (isPage(session.store.state, "usage") ? showPage(session, null) : showUsage(session)),
  },
  {
    group: "Charts and the past",
    keys: ["e"],
    shown: "e",
    help: "notices and events",
    hint: (state) => onDashboard(state) && !inHistory(state) && "events",
    rank: 3,
    act: (session) => (isPage(session.store.state, "events") ? showPage(session, null) : showEvents(session)),
  },
  {
    group: "Charts and the past",
    keys: ["enter"],
    shown: "Enter",
    help: "on an event: the charts of its time",
    when: (state) => isPage(state, "events"),
    hint: (state) => allEvents(state).length > 0 && "charts of then",
    rank: 1,
    act: jumpToEvent,
  },
  {
    group: "Processes",
    keys: ["s"],
    shown: "s",
    help: "sort by the next column",
    when: inProcesses,
    hint: () => "sort",
    rank: 1,
    act: ({ store }) => store.set({ processSort: (store.state.processSort + 1) % SORTS.length }),
  },
  {
    group: "Processes",
    keys: ["/"],
    shown: "/",
    help: "filter by PID, user, command, container or Slurm job",
    when: (state) => onDashboard(state) && Boolean(state.snapshot?.gpus.length),
    hint: (state) => inProcesses(state) && "filter",
    rank: 1,
    act: ({ store }) => store.set({ focus: "processes", prompt: { kind: "filter" } }),
  },
  {
    group: "Processes",
    keys: ["t", ...Object.keys(SIGNAL_KEYS)],
    shown: "t",
    help: "send the selected process a signal, after asking; T is SIGTERM, K SIGKILL and I SIGINT",
    hint: (state) => !state.readonly && !state.fleet && pointedProcess(state)?.foreign === false && "signal",
    rank: 1,
    act: (session, key) => askToSignal(session, SIGNAL_KEYS[key] ?? "SIGTERM"),
  },
  {
    group: "Processes",
    keys: ["i"],
    shown: "i",
    help: "profile the selected process for 10 s, and say why it is slow",
    hint: (state) => !state.fleet && pointedProcess(state)?.foreign === false && "profile",
    rank: 1,
    act: (session) => void profileProcess(session),
  },
  {
    group: "Moving about",
    keys: Object.keys(MOVES),
    shown: "↑ ↓",
    help: "move or scroll; also j and k, Page Up and Down, Home and End",
    hint: (state) => !onDashboard(state) && "scroll",
    rank: 3,
    act: (session, key) => move(session, MOVES[key] ?? 0),
  },
  {
    group: "Moving about",
    keys: ["enter"],
    shown: "Enter",
    help: "details of the selected device, run or process",
    when: onDashboard,
    hint: () => "details",
    rank: 3,
    act: openDetails,
  },
  {
    group: "Moving about",
    keys: ["tab", "shift-tab"],
    shown: "Tab",
    help: "the next pane; Shift-Tab goes back",
    when: (state) => onDashboard(state) && !inHistory(state),
    hint: () => "pane",
    rank: 3,
    act: (session, key) => changePane(session, key === "tab" ? 1 : -1),
  },
  {
    group: "Moving about",
    keys: ["escape"],
    shown: "Esc",
    help: "go back",
    hint: (state) => (!onDashboard(state) || inHistory(state)) && "back",
    rank: 0,
    act: goBack,
  },
  {
    group: "Moving about",
    keys: ["h"],
    shown: "h",
    help: "the history of results",
    hint: (state) => onDashboard(state) && !inHistory(state) && !inReplay(state) && "history",
    rank: 4,
    act: toggleHistory,
  },
  {
    group: "Moving about",
    keys: ["M"],
    shown: "M",
    help: "give the mouse to the terminal, for selecting text, or take it back",
    act: toggleMouse,
  },
  {
    group: "Moving about",
    keys: ["?"],
    shown: "?",
    help: "this page",
    hint: () => "help",
    rank: 0,
    act: (session) => togglePage(session, "help"),
  },
  {
    group: "Moving about",
    keys: ["q"],
    shown: "q",
    help: "quit, after asking whether unfinished jobs should go on",
    hint: () => "quit",
    rank: 0,
    act: askToQuit,
  },
];
