import { messageOf } from "../../core/errors.ts";
import type { Page } from "../state/state.ts";
import { pointedProcess } from "./actions.ts";
import { showPage } from "./navigation.ts";
import type { Session } from "./session.ts";

export async function profileProcess(session: Session): Promise<void> {
  const { store, live } = session;
  const target = pointedProcess(store.state);
  if (!target) return store.say("Select a process first: Tab goes to their list.");
  if (!live) return store.say("A replay's processes cannot be watched.", "warn");
  if (target.foreign)
    return store.say(
      "Its PID is from another namespace. Find it with ps, and give that PID to `profile --pid`.",
      "warn",
    );
  if (!live.profile)
    return store.say(`It is on another machine. Add --host to \`gpubench-tui profile --pid ${target.pid}\`.`, "warn");
  const page: Page = { kind: "profile", pid: target.pid, found: null };
  showPage(session, page);
  const leaving = new AbortController();
  const unsubscribe = store.subscribe(() => store.state.page !== page && leaving.abort());
  const found = await live.profile(target, leaving.signal).catch((error) => ({ problem: messageOf(error) }));
  unsubscribe();
  if (store.state.page === page) store.set({ page: { ...page, found } });
}
