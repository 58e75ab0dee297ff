import type { Past } from "../../core/past.ts";
import type { Live } from "../services.ts";
import type { Jobs } from "../state/jobs.ts";
import type { Player } from "../state/player.ts";
import type { Store } from "../state/store.ts";

/** What a key can act on. */
export interface Session {
  store: Store;
  /** These two are null in a replay, and `player` is null otherwise. */
  live: Live | null;
  jobs: Jobs | null;
  player: Player | null;
  past: Past | null;
  /** The terminal's bell. */
  ring(): void;
  /** How far the open page can scroll. */
  lastScroll(): number;
  quit(status: number): void;
  suspend(): void;
  redraw(): void;
}
