// What the readers of all formats share.
import type { Gpu, Notice, Snapshot } from "../../core/reading.ts";
import { plural } from "../../core/strings.ts";
import { unknownHost } from "../../core/unknown.ts";
import { smiErrorNotice } from "../nvidia/smi-errors.ts";

export interface Log {
  length: number;
  at(position: number): Snapshot;
  timeAt(position: number): number | null;
  /** The machine, where the file names it apart from its readings. */
  host?: string | null;
  /** The host that `stream --host` had a reading from. */
  viaAt?(position: number): string | undefined;
  /** About the file as a whole. They are shown with its last reading. */
  notices: Notice[];
}

export function snapshotOf(timeMs: number | null, gpus: Gpu[], notices: Notice[]): Snapshot {
  const time = timeMs === null ? null : new Date(timeMs).toISOString();
  return { schema: 1, time, stale: false, host: unknownHost(), gpus, notices };
}

export function parseTimeMs(text: string | null | undefined): number | null {
  const ms = Date.parse(text ?? "");
  return Number.isNaN(ms) ? null : ms;
}

/** Stands for a record that cannot be read, so that it is a gap and not another reading. */
export function damagedSnapshot(position: number, cause: string): Snapshot {
  return snapshotOf(null, [], [{ kind: "info", message: `Reading ${position + 1} is damaged: ${cause}.`, fix: null }]);
}

export function lossNotices(cutShort: boolean, damaged: number): Notice[] {
  const messages = [
    cutShort && "The last record is cut short, and was left out.",
    damaged > 0 &&
      `${plural(damaged, "damaged record")} could not be read, and ${damaged === 1 ? "was" : "were"} left out.`,
  ];
  return messages.flatMap((message) => (message ? [{ kind: "info", message, fix: null }] : []));
}

/** The error that nvidia-smi or powermetrics printed in place of data. */
export function toolError(text: string): Notice | null {
  const message =
    /^.{0,100}(powermetrics must be invoked as the superuser|sudo: a (password|terminal) is required).{0,200}/m
      .exec(text)?.[0]
      .trim();
  if (message) return { kind: "fault", message, fix: "Record again with `sudo powermetrics -f plist`." };
  const notice = smiErrorNotice(text);
  return notice && { ...notice, kind: "fault" };
}
