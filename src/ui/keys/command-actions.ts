// The keys for the user's own commands.
import { UserError } from "../../core/errors.ts";
import type { Order } from "../../core/job.ts";
import type { Result } from "../../core/result.ts";
import { plural } from "../../core/strings.ts";
import { rerunRequest } from "../../text/command-again.ts";
import { shellWords } from "../../text/command-name.ts";
import { selectedDeviceId } from "../devices/model.ts";
import { commandOn, runningCommands } from "../jobs/model.ts";
import { followOutput } from "../state/output.ts";
import type { GpuChoice, Prompt, State } from "../state/state.ts";
import { writable } from "./actions.ts";
import { showPage } from "./navigation.ts";
import { pointedRow } from "./result-actions.ts";
import type { Session } from "./session.ts";

function gpuChoices(state: State): GpuChoice[] {
  const gpus = state.snapshot?.gpus ?? [];
  const selected = gpus.length > 1 && gpus.find(({ id }) => id === selectedDeviceId(state));
  const counts = [...new Set([1, 2, 4, 8, gpus.length])].filter((count) => count > 0 && count <= gpus.length);
  const free = counts.sort((a, b) => a - b).map((count) => ({ words: plural(count, "free GPU"), gpus: count }));
  return [
    ...free.slice(0, 1),
    ...(selected ? [{ words: `GPU ${selected.index}`, devices: [selected.id] }] : []),
    ...free.slice(1),
    { words: "no GPU", gpus: 0 },
  ];
}

export function askForCommand(session: Session): void {
  const { store } = session;
  if (!writable(session)) return;
  if (store.state.snapshot) store.set({ prompt: { kind: "command", text: "", choices: gpuChoices(store.state) } });
  else store.say("The GPUs are not known yet.", "warn");
}

/** Throws a UserError for what cannot be queued. */
export async function queueCommand(
  session: Session,
  { text, choices }: Extract<Prompt, { kind: "command" }>,
): Promise<void> {
  if (text.trim() === "") throw new UserError("Type a command, as you would in a shell.");
  // Which shell the user has on another host is not known here.
  const shell = (!session.store.state.fleet && process.env.SHELL) || "sh";
  const { gpus, devices } = choices[0] ?? {};
  const jobs = writable(session);
  await jobs?.addCommand({ argv: [shell, "-c", text.trim()], gpus, devices });
  jobs?.inTurn(() => {});
}

export function askToRerun(session: Session): void {
  const result = pointedRow(session.store.state)?.result;
  if (result?.kind !== "command") session.store.say("Select a command that has ended, in the queue or the history.");
  else if (writable(session)) session.store.set({ prompt: { kind: "rerun", text: "", result } });
}

export async function rerunWith(session: Session, result: Result, text: string): Promise<void> {
  const jobs = writable(session);
  if (result.command) await jobs?.addCommand(rerunRequest(result, result.command, shellWords(text)));
  jobs?.inTurn(() => {});
}

/** The one that is pointed at, or else the one on the selected GPU, or else any that runs. */
export function commandInView(state: State): Order | undefined {
  const order = pointedRow(state)?.order;
  if (order) return order.kind === "command" ? order : undefined;
  return commandOn(state.queue, selectedDeviceId(state)) ?? runningCommands(state.queue)[0];
}

export function toggleOutput(session: Session): void {
  const { store } = session;
  const command = commandInView(store.state);
  if (store.state.page?.kind === "output") showPage(session, null);
  else if (!command) store.say("Only a queued command has output. Select one in the queue or the history.");
  else {
    store.set({ page: { kind: "output", id: command.id }, scroll: Number.POSITIVE_INFINITY });
    void followOutput(session, command.id);
  }
}
