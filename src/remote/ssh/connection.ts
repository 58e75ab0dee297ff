// One connection to one host. Nothing that the host sends gets past here unchecked.
import type * as z from "zod";
import { EXIT, UserError } from "../../core/errors.ts";
import { type Snapshot, snapshotSchema } from "../../core/reading.ts";
import { locateScript, whyProgramIsMissing } from "./locate.ts";
import {
  ANSWERS,
  type Answer,
  type Call,
  HEARTBEAT_MS,
  type LatestResults,
  type QueueAndCheck,
  queueAndCheckSchema,
  replySchema,
  resultsSchema,
} from "./protocol.ts";
import { ConnectionError, SshShell } from "./shell.ts";
import { FallbackReader, SAMPLE_SCRIPT } from "./smi-fallback.ts";

const SILENT_BEATS = 6;
const MAX_READING_CHARS = 2 * 2 ** 20;
const MAX_GPUS = 256;

export interface Listener {
  reading?(snapshot: Snapshot): void;
  work?(work: QueueAndCheck): void;
  results?(latest: LatestResults): void;
}

/** The text as the schema has it. A ConnectionError says what is amiss. */
export function validated<Value>(schema: z.ZodType<Value>, sent: unknown, isJson = true): Value {
  let value = sent;
  try {
    if (isJson) value = JSON.parse(String(sent));
  } catch {
    throw new ConnectionError("It sent damaged data. Check that its shell's start-up files leave nothing printing.");
  }
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const where = parsed.error.issues[0]?.path.join(".").slice(0, 80) || "the top";
  throw new ConnectionError(`It sent data that is not valid, at ${where}. Install the same build on both machines.`);
}

export class HostConnection {
  /** Rejects with a ConnectionError when the host is out of reach. */
  readonly ready: Promise<HostConnection>;
  /** Resolves to why it ended. */
  readonly ended: Promise<string>;
  /** Why only readings can be had, or null when the program answers. */
  whyProgramIsMissing: string | null = null;
  listener: Listener = {};
  private readonly host: string;
  private readonly shell: SshShell;
  private readonly pending = new Map<number, (value: z.infer<typeof replySchema> | ConnectionError) => void>();
  private readonly fallback = new FallbackReader();
  private over: ConnectionError | null = null;
  private greet = (): void => {};
  private calls = 0;
  private silentBeats = 0;
  private sampling: { intervalMs: number; chars: number; timer?: NodeJS.Timeout } | null = null;

  /** `options` are the program's own, for the far side. */
  constructor(host: string, options: readonly string[]) {
    this.host = host;
    this.shell = new SshShell(host, locateScript(options), (kind, text) => {
      try {
        this.hear(kind, text);
      } catch (error) {
        if (!(error instanceof ConnectionError)) throw error;
        this.close(error.message);
      }
    });
    // Beats are counted, and not time, so that a pause of this process is not blamed on the host.
    const watchdog = setInterval(() => {
      if (this.shell.queued) this.silentBeats = 0;
      if (this.sampling?.timer || ++this.silentBeats < SILENT_BEATS) return;
      this.close(`It has not answered for ${(SILENT_BEATS * HEARTBEAT_MS) / 1000} s. Try plain ssh to it.`);
    }, HEARTBEAT_MS);
    this.ended = this.shell.ended.then((why) => {
      clearInterval(watchdog);
      clearTimeout(this.sampling?.timer);
      this.over = new ConnectionError(why);
      for (const settle of this.pending.values()) settle(this.over);
      return why;
    });
    this.ready = new Promise((resolve, reject) => {
      this.greet = () => resolve(this);
      void this.ended.then(() => reject(this.over));
    });
  }

  async call<Name extends Call>(name: Name, ...args: unknown[]): Promise<Answer<Name>> {
    if (this.whyProgramIsMissing) throw new UserError(this.whyProgramIsMissing, EXIT.failed);
    if (this.over) throw this.over;
    const id = this.calls++;
    this.shell.send(JSON.stringify({ id, name, args }));
    const reply = await new Promise<z.infer<typeof replySchema> | ConnectionError>((settle) =>
      this.pending.set(id, settle),
    );
    this.pending.delete(id);
    if (reply instanceof ConnectionError) throw reply;
    if (reply.error) throw new UserError(reply.error.message.slice(0, 1000), reply.error.status);
    return validated(ANSWERS[name] as z.ZodType, reply.value, false) as Answer<Name>;
  }

  /** Asks for what is sent unasked from then on. If that fails, the link ends. */
  subscribe(name: Extract<Call, `watch${string}`>): void {
    this.call(name).catch((error: Error) => this.close(error.message));
  }

  /** The program has its interval from its options. */
  watchReadings(intervalMs: number): void {
    if (this.whyProgramIsMissing) this.sample(intervalMs);
    else this.subscribe("watchReadings");
  }

  close(why?: string): void {
    this.shell.close(why);
  }

  private sample(intervalMs: number): void {
    this.sampling = { intervalMs, chars: 0 };
    this.shell.send(SAMPLE_SCRIPT);
  }

  private hear(kind: string, text: string): void {
    this.silentBeats = 0;
    if (kind === "absent") this.whyProgramIsMissing = whyProgramIsMissing(this.host, text.trim());
    if (kind === "hello" || kind === "absent") this.greet();
    else if (kind === "reading") {
      this.requireSmall(text.length);
      this.read(validated(snapshotSchema, text));
    } else if (kind === "work") this.listener.work?.(validated(queueAndCheckSchema, text));
    else if (kind === "results") this.listener.results?.(validated(resultsSchema, text));
    else if (kind === "reply") {
      const reply = validated(replySchema, text);
      this.pending.get(reply.id)?.(reply);
    } else if (kind === "part" && this.sampling) {
      this.sampling.chars += text.length + 1;
      this.requireSmall(this.sampling.chars);
      this.fallback.add(text);
    } else if (kind === "sampled" && this.sampling && !this.sampling.timer) {
      const { intervalMs } = this.sampling;
      this.sampling.timer = setTimeout(() => this.sample(intervalMs), intervalMs);
      this.read(this.fallback.finish(this.whyProgramIsMissing ?? ""));
    }
  }

  private requireSmall(chars: number): void {
    if (chars > MAX_READING_CHARS) throw new ConnectionError("It sent a reading of over 2 MiB, which is the limit.");
  }

  private read(snapshot: Snapshot): void {
    if (snapshot.gpus.length > MAX_GPUS)
      throw new ConnectionError(`It lists over ${MAX_GPUS} GPUs, which is the limit.`);
    this.listener.reading?.(snapshot);
  }
}
