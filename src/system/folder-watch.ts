import { type FSWatcher, watch } from "node:fs";

/**
 * Calls `look` soon, whenever a file with such a name changes, and every `everyMs`, until the function that it gives
 * is called. The timer is for what the kernel does not tell of, such as a write from another NFS client.
 */
export function watchFolder(folder: string, names: RegExp, everyMs: number, look: () => void): () => void {
  let due: NodeJS.Immediate | undefined;
  // Many files that change together cost one look.
  function lookSoon(): void {
    due ??= setImmediate(() => {
      due = undefined;
      look();
    });
  }
  const timer = setInterval(lookSoon, everyMs);
  let watcher: FSWatcher | undefined;
  try {
    watcher = watch(folder, (_, name) => {
      if (name === null || names.test(name)) lookSoon();
    }).on("error", () => {});
  } catch {
    // Editors often use up all of a user's inotify watches.
  }
  lookSoon();
  return () => {
    clearInterval(timer);
    clearImmediate(due);
    watcher?.close();
  };
}
