// The questions at the foot of the screen: what each says, and what each key does to it.

import { EXIT, UserError } from "../../core/errors.ts";
import { joined, plural } from "../../core/strings.ts";
import { formatElapsed } from "../../core/units.ts";
import { programOf } from "../../text/program.ts";
import { jobTitle } from "../../text/result.ts";
import { runningCommands } from "../jobs/model.ts";
import { clip } from "../screen/cells.ts";
import { describeJobs } from "../state/jobs.ts";
import type { Prompt, State } from "../state/state.ts";
import { startCheck, stopOrAsk } from "./actions.ts";
import { queueCommand, rerunWith } from "./command-actions.ts";
import { cycled, MAX_LINE, MAX_TEXT } from "./key.ts";
import { editLine, withCursor } from "./line-editing.ts";
import { compareTags } from "./result-actions.ts";
import type { Session } from "./session.ts";

const SIGNALS: NodeJS.Signals[] = ["SIGTERM", "SIGINT", "SIGKILL"];

export type Hint = [key: string, does: string];

const filterOf = ({ focus }: State): "historyFilter" | "processFilter" =>
  focus === "history" ? "historyFilter" : "processFilter";

const exported = ({ comparison, results }: Extract<Prompt, { kind: "export" }>): string =>
  comparison ? "the comparison" : plural(results.length, "result");

export function promptText(state: State, prompt: Prompt): { question: string; hints: Hint[] } {
  if (prompt.kind === "signal") {
    const { pid, user } = prompt.target;
    return {
      question: `Send ${prompt.signal} to PID ${pid} of ${user ?? "an unknown user"}? ${clip(programOf(prompt.target).line, 60)}`,
      hints: [
        ["y", "send it"],
        ["← →", "another signal"],
        ["n", "cancel"],
      ],
    };
  }
  if (prompt.kind === "delete") {
    return {
      question: `Delete the result of ${describeJobs([prompt.result])} for good?`,
      hints: [
        ["y", "delete"],
        ["n", "cancel"],
      ],
    };
  }
  if (prompt.kind === "stop") {
    const commands = runningCommands(state.queue).filter(({ id }) => prompt.jobs.some((job) => job.id === id));
    const grace = formatElapsed(Math.max(0, ...commands.map(({ command }) => command?.graceSeconds ?? 0)));
    const who = prompt.jobs.length === 1 ? "It gets" : `${clip(commands.map(jobTitle).join(", "), 80)} will get`;
    const all: Hint[] = prompt.tagged
      ? [["a", `all ${prompt.tagged.length} of ${clip(prompt.jobs[0]?.tag ?? "", 30)}`]]
      : [];
    return {
      question:
        commands.length > 0
          ? `Stop ${describeJobs(prompt.jobs)}? ${who} SIGTERM, and SIGKILL after ${grace}.`
          : `Take ${describeJobs(prompt.jobs)} out of the queue?`,
      hints: [["y", commands.length > 0 ? "stop" : "take it out"], ...all, ["n", "cancel"]],
    };
  }
  if (prompt.kind === "check")
    return {
      question: "Check the GPUs? It puts every free one under full load for about a minute.",
      hints: [
        ["y", "check"],
        ["n", "cancel"],
      ],
    };
  const typed = (text: string): string => withCursor({ text, behind: prompt.behind ?? 0 }, state.columns);
  if (prompt.kind === "rerun")
    return {
      question: joined(
        [prompt.problem, `Run ${clip(jobTitle(prompt.result), 40)} again, adding: ${typed(prompt.text)}`],
        " ",
      ),
      hints: [
        ["Enter", "queue"],
        ["Esc", "cancel"],
        ["--lr 1e-4", "or other arguments"],
      ],
    };
  if (prompt.kind === "command") {
    return {
      question: joined([prompt.problem, `Queue on ${prompt.choices[0]?.words}: ${typed(prompt.text)}`], " "),
      hints: [
        ["Enter", "queue"],
        ["Tab", "other GPUs"],
        ["Ctrl-U", "clear"],
        ["Esc", "cancel"],
      ],
    };
  }
  if (prompt.kind === "in-use")
    return {
      question: `${prompt.use} A benchmark would slow that work, and be slowed by it.`,
      hints: [
        ["w", "wait until it is free"],
        ["y", "run anyway"],
        ["n", "cancel"],
      ],
    };
  if (prompt.kind === "tags" || prompt.kind === "export") {
    const asks = prompt.kind === "tags" ? "Compare the tags" : `Export ${exported(prompt)} to`;
    const kinds: Hint =
      prompt.kind === "tags" ? ["A, B", "as in: before, after"] : [".html", ".md .csv .json .svg .png"];
    return {
      question: joined([prompt.problem, `${asks}: ${typed(prompt.text)}`], " "),
      hints: [["Enter", prompt.kind === "tags" ? "compare" : "save"], ["Ctrl-U", "clear"], ["Esc", "cancel"], kinds],
    };
  }
  if (prompt.kind === "filter") {
    const examples: Hint[] =
      state.focus === "history" ? [["words", "or name: device: tag: status: since: until:"]] : [];
    return {
      question: `Filter: ${typed(state[filterOf(state)])}`,
      hints: [["Enter", "keep"], ["Esc", "clear"], ...examples],
    };
  }
  const count = state.queue.jobs.length;
  if (count === 0)
    return {
      question: "The jobs have finished. Quit?",
      hints: [
        ["y", "quit"],
        ["Esc", "stay"],
      ],
    };
  return {
    question: `${plural(count, "job is", "jobs are")} unfinished${state.fleet ? ` on ${state.fleet.current.name}` : ""}. Keep ${count === 1 ? "it" : "them"} running after you quit?`,
    hints: [
      ["y", "keep running"],
      ["n", "stop and quit"],
      ["Esc", "stay"],
    ],
  };
}

function answerQuit(session: Session, key: string): void {
  const { store, jobs, quit } = session;
  if (key === "escape") store.set({ prompt: null });
  else if (["y", "enter", "q"].includes(key)) quit(EXIT.done);
  else if (key === "n") {
    store.set({ prompt: null });
    jobs?.afterPending(() => {
      const all = store.state.queue.jobs.map(({ job }) => job);
      stopOrAsk(session, all, true).catch(store.complain);
    });
  }
}

function editFilter({ store, jobs }: Session, prompt: Prompt, key: string): void {
  const name = filterOf(store.state);
  const line = { text: key === "escape" ? "" : store.state[name], behind: prompt.behind ?? 0 };
  const { text, behind } = editLine(line, key, MAX_TEXT) ?? line;
  store.set({ [name]: text, prompt: key === "enter" || key === "escape" ? null : { ...prompt, behind } });
  if (name === "historyFilter") jobs?.loadHistory();
}

type TextPrompt = Extract<Prompt, { text: string }>;

/** A mistake stays on the screen, with what was typed, to be put right. */
async function submitText(session: Session, prompt: TextPrompt): Promise<void> {
  const { store, live } = session;
  store.set({ prompt: null });
  try {
    if (prompt.kind === "tags") await compareTags(session, prompt.text);
    else if (prompt.kind === "command") await queueCommand(session, prompt);
    else if (prompt.kind === "rerun") await rerunWith(session, prompt.result, prompt.text);
    else {
      const path = await live?.saveResults(prompt.results, prompt.text.trim(), prompt.comparison);
      store.say(`Wrote ${exported(prompt)} to ${path}.`);
    }
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    store.set({ prompt: { ...prompt, problem: error.message }, message: null });
  }
}

function editText(session: Session, prompt: TextPrompt, key: string): void {
  if (key === "enter") void submitText(session, prompt);
  else if (key.endsWith("tab") && prompt.kind === "command") {
    const at = key === "tab" ? 1 : -1;
    session.store.set({
      prompt: { ...prompt, choices: [...prompt.choices.slice(at), ...prompt.choices.slice(0, at)] },
    });
  } else {
    const line = editLine({ text: prompt.text, behind: prompt.behind ?? 0 }, key, MAX_LINE);
    session.store.set({ prompt: key === "escape" ? null : { ...prompt, ...line } });
  }
}

function confirmed(session: Session, prompt: Prompt): void {
  const { store, live, jobs } = session;
  if (prompt.kind === "stop") jobs?.inTurn(() => stopOrAsk(session, prompt.jobs, prompt.thenQuit, true));
  else if (prompt.kind === "check") startCheck(session);
  else if (prompt.kind === "signal") {
    live?.signal(prompt.target, prompt.signal);
    store.say(`Sent ${prompt.signal} to PID ${prompt.target.pid}.`);
  } else if (prompt.kind === "delete") {
    jobs?.runs.delete(prompt.result.id);
    store.set({ page: null, marked: store.state.marked.filter(({ id }) => id !== prompt.result.id) });
    jobs?.poll();
  }
}

export function answerPrompt(session: Session, prompt: Prompt, key: string): void {
  const { store } = session;
  if (prompt.kind === "quit") answerQuit(session, key.toLowerCase());
  else if (prompt.kind === "filter") editFilter(session, prompt, key);
  else if ("text" in prompt) editText(session, prompt, key);
  else if (prompt.kind === "in-use") {
    store.set({ prompt: null });
    if (key === "y" || key === "w") prompt.answer(key === "w");
  } else if (prompt.kind === "signal" && (key === "left" || key === "right")) {
    store.set({ prompt: { ...prompt, signal: cycled(SIGNALS, prompt.signal, key === "left" ? -1 : 1) } });
  } else {
    // Only y is a yes.
    store.set({ prompt: null });
    try {
      if (key === "y") confirmed(session, prompt);
      else if (key === "a" && prompt.kind === "stop" && prompt.tagged)
        confirmed(session, { ...prompt, jobs: prompt.tagged });
    } catch (error) {
      store.complain(error);
    }
  }
}
