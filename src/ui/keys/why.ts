import { messageOf } from "../../core/errors.ts";
import { isWork } from "../../core/in-use.ts";
import { jobTitle } from "../../text/result.ts";
import { selectedDeviceId } from "../devices/model.ts";
import { commandOn } from "../jobs/model.ts";
import type { Page, State } from "../state/state.ts";
import { pointedProcess } from "./actions.ts";
import { commandInView } from "./command-actions.ts";
import { showPage } from "./navigation.ts";
import type { Session } from "./session.ts";

/** What the key would ask about, as the arguments of `why`. */
export function askedAbout(state: State): { title: string; args: string[] } | null {
  const deviceId = !state.page && state.focus === "devices" ? selectedDeviceId(state) : null;
  const onDevice = state.snapshot?.gpus.find(({ id }) => id === deviceId && !commandOn(state.queue, id))?.processes;
  const process = pointedProcess(state) ?? onDevice?.find(isWork);
  if (process) return process.foreign ? null : { title: `process ${process.pid}`, args: ["--pid", `${process.pid}`] };
  const command = commandInView(state);
  return command ? { title: jobTitle(command), args: [command.id] } : null;
}

export async function askWhy(session: Session): Promise<void> {
  const { store, live } = session;
  const { state } = store;
  if (state.page?.kind === "why") return showPage(session, null);
  const about = askedAbout(state);
  if (!live) return store.say("A replay's processes cannot be watched.", "warn");
  if (pointedProcess(store.state)?.foreign)
    return store.say("Its PID is from another namespace. Find it with ps, and give that PID to `why --pid`.", "warn");
  if (!about) return store.say("Select a queued command or a process first: Tab goes to their lists.");
  const page: Page = { kind: "why", title: about.title, found: null };
  showPage(session, page);
  const found = await live.why(about.args).catch((error) => ({ problem: messageOf(error) }));
  if (store.state.page === page) store.set({ page: { ...page, found } });
}
