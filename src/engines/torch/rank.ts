// The Python process of one rank, and the line to it.
import type { Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { eachLine } from "../../system/lines.ts";
import { startPython } from "./python.ts";

/** A rank answers this in a thread of its own, so one that takes longer is not running at all. */
export const PING_MS = 2000;

interface Memory {
  peakBytes: number;
  residentBytes: number;
}

export type Reply =
  | { result: unknown; memory: Memory }
  | { declined: string }
  /** Unless it is its `own`, it may only have seen another rank's fault. */
  | { error: string; own: boolean }
  | { died: string; signal: NodeJS.Signals | null };

export class Rank {
  readonly pid: number | null;
  memory: Memory = { peakBytes: 0, residentBytes: 0 };
  /** To the latest request. Null while that is being worked on. */
  reply: Reply | null = null;
  private readonly line: Socket;
  private onReply = (): void => {};
  private onPing = (_arrivals: number): void => {};

  constructor(env: NodeJS.ProcessEnv) {
    const { child, ended } = startPython("torch_rank.py", env);
    this.pid = child.pid ?? null;
    this.line = (child.stdio[3] as Socket).on("error", () => {});
    eachLine(this.line, (text) => {
      const message = JSON.parse(text) as Reply | { arrivals: number };
      if ("arrivals" in message) return this.onPing(message.arrivals);
      if ("memory" in message) this.memory = message.memory;
      this.hear(message);
    });
    void ended.then(({ how, signal }) => this.hear({ died: how, signal }));
  }

  private hear(reply: Reply): void {
    this.reply = reply;
    this.onReply();
  }

  /** `onReply` is called for its answer, and again should it die. */
  ask(request: object, onReply: () => void): void {
    this.onReply = onReply;
    if (this.reply && "died" in this.reply) {
      queueMicrotask(onReply);
      return;
    }
    this.reply = null;
    this.line.write(`${JSON.stringify(request)}\n`);
  }

  /** How many collectives it has come to. Null when it does not answer. */
  ping(): Promise<number | null> {
    const answer = new Promise<number>((resolve) => {
      this.onPing = resolve;
    });
    this.line.write('{"do":"ping"}\n');
    return Promise.race([answer, delay(PING_MS, null)]);
  }
}
