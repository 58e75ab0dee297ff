// Collects the events in the lines of /dev/kmsg, `dmesg`, `journalctl -k` or a syslog file, in memory of a bounded size.

import { stripVTControlCharacters } from "node:util";
import { UserError } from "../../core/errors.ts";
import type { LogEvent } from "../../core/fault-record.ts";
import { DAY_MS } from "../../core/units.ts";
import { AT_PROBE, CONTINUED, eventOf, RELEVANT, repeatKey, slotIn } from "./messages.ts";

/** A failing card can repeat itself millions of times. The latest are kept, and the rest are counted. */
const MAX_REPEATS = 20;
const MAX_EVENTS = 100_000;
/** The kernel's own limit is 1,024. */
const MAX_MESSAGE_LENGTH = 2048;
const HALF_YEAR_MS = 183 * DAY_MS;

const NONE_STARTED = "None of the NVIDIA devices were initialized";
const SYSLOG_TIME = /[A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d/;
const ISO_TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d/;
const CARD =
  /(?:NVRM: GPU at PCI:|\bnvidia |Initialized nvidia-drm .* for )([\da-f]{4,8}:[\da-f]{2}:[\da-f]{2})(?:: (GPU-[\da-f-]{36}))?/;
const BRIDGE = /(([\da-f]{4,8}):[\da-f]{2}:[\da-f]{2}\.\d): PCI bridge to \[bus ([\da-f]{2})/;

function timeMsOf(line: string): number {
  const wall = ISO_TIME.exec(line)?.[0] ?? SYSLOG_TIME.exec(line)?.[0].concat(" 2000");
  return wall ? Date.parse(wall) : 1000 * Number(/\[ ?(\d+\.\d+)\]/.exec(line)?.[1]);
}

/** As `journalctl -r` prints them. Syslog's times have no year, so a step back of months is the new year. */
function isNewestFirst(events: readonly LogEvent[]): boolean {
  const times = events.map(({ line }) => timeMsOf(line)).filter(Number.isFinite);
  const spanMs = (times[0] ?? 0) - (times.at(-1) ?? 0);
  return spanMs > 0 && spanMs < HALF_YEAR_MS && times.every((ms, at) => ms <= (times[at - 1] ?? ms));
}

/** Puts each load of the driver before the failures of its own probing, which it has not cleared. */
function loadsFirst(events: readonly LogEvent[]): LogEvent[] {
  const ordered: LogEvent[] = [];
  let probing = 0;
  for (const event of events) {
    // A load that finds no card at all is not announced, and the next one starts afresh.
    if (event.kind === "driver-loaded") ordered.splice(ordered.length - probing, 0, event);
    else ordered.push(event);
    probing = AT_PROBE.test(event.line) && !event.line.includes(NONE_STARTED) ? probing + 1 : 0;
  }
  return ordered;
}

export class LogReader {
  /** The cards that the log names, by their slots, with their UUIDs where it has them. */
  readonly cards: Map<string, string | null> = new Map();
  /** The port above each bus, such as `0000:1a`. */
  readonly bridges: Map<string, string> = new Map();
  /** Syslog and the journal name the host in each line. */
  host: string | null = null;
  /** Two hosts, of which the second came after a fault of the first. One host may be renamed as it boots. */
  severalHosts: [string, string] | null = null;
  /** It goes back to the start of a boot. */
  hasBoot = false;
  readonly #kept = new Set<LogEvent>();
  readonly #repeats = new Map<string, LogEvent[]>();
  #message = "";
  #hostOfFault: string | null = null;

  add(raw: string): void {
    if (!RELEVANT.test(raw)) return;
    const line = stripVTControlCharacters(raw.slice(0, MAX_MESSAGE_LENGTH))
      .replace(/^\d+,\d+,(\d+),[^;]*;/, (_, micros) => `[${(micros / 1e6).toFixed(6)}] `)
      .replace(/(\\x0a|#012|\s)+/g, " ")
      .trim();
    const more = line.includes("The NVIDIA GPU") || line.includes("I/O region") ? null : CONTINUED.exec(line)?.[1];
    if (!more && !line.includes(NONE_STARTED)) this.#flush();
    this.#message = (this.#message ? `${this.#message} ${more ?? NONE_STARTED}` : line).slice(0, MAX_MESSAGE_LENGTH);
  }

  #flush(): void {
    const message = this.#message;
    this.#message = "";
    const [, slot, uuid] = CARD.exec(message) ?? [];
    if (slot) this.cards.set(slotIn(slot) as string, uuid ?? this.cards.get(slotIn(slot) as string) ?? null);
    const [, port, domain, bus] = BRIDGE.exec(message) ?? [];
    if (port) this.bridges.set(`${domain}:${bus}`, port);
    const event = eventOf(message);
    if (event) this.#keep(event);
    if (this.#kept.size + this.cards.size + this.bridges.size > MAX_EVENTS)
      throw new UserError(
        `The kernel log has over ${MAX_EVENTS} different messages about GPUs, the limit. Give its end.`,
      );
  }

  #keep(event: LogEvent): void {
    this.host = /^(?:.*?\d\S* )(\S+) kernel: /.exec(event.line)?.[1] ?? this.host;
    if (this.#hostOfFault && this.host && this.host !== this.#hostOfFault)
      this.severalHosts ??= [this.#hostOfFault, this.host];
    if (event.kind === "xid" || event.kind === "sxid") this.#hostOfFault = this.host;
    this.hasBoot ||= event.kind === "boot";
    if (event.kind === "boot" || event.kind === "driver-loaded") this.#repeats.clear();
    const key = repeatKey(event);
    const alike = this.#repeats.get(key) ?? [];
    this.#repeats.set(key, alike);
    this.#kept.add(event);
    if (alike.push(event) <= MAX_REPEATS) return;
    const oldest = alike.shift() as LogEvent;
    (alike[0] as LogEvent).count += oldest.count;
    this.#kept.delete(oldest);
  }

  /** Oldest first. */
  events(): LogEvent[] {
    this.#flush();
    const all = [...this.#kept];
    const ordered = loadsFirst(isNewestFirst(all) ? all.reverse() : all);
    // A boot says something only of what came before it.
    const first = ordered.findIndex(({ kind }) => kind !== "boot");
    return first < 0 ? [] : ordered.slice(first);
  }
}
