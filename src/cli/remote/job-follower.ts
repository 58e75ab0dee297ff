// Following work on a host across dropped links.
import { setMaxListeners } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { EXIT, UserError } from "../../core/errors.ts";
import { HostConnection } from "../../remote/ssh/connection.ts";
import type { Answer, Call } from "../../remote/ssh/protocol.ts";
import { backoffMs } from "../../remote/ssh/reconnect.ts";
import { ConnectionError } from "../../remote/ssh/shell.ts";
import type { Fleet } from "./each-host.ts";

const POLL_MS = 200;
/** With the back-off, about ten minutes. */
const MAX_RETRIES = 15;

/** The first Ctrl-C asks for the work to be stopped, and a second one ends this process. */
export function abortOnInterrupt(): AbortSignal {
  const asked = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"])
    process.on(signal, () => (asked.signal.aborted ? process.exit(EXIT.interrupted) : asked.abort()));
  setMaxListeners(0, asked.signal);
  return asked.signal;
}

export class JobFollower {
  readonly host: string;
  reconnected = false;
  private readonly fleet: Fleet;
  private readonly interrupt: AbortSignal;
  private link: HostConnection;
  private told = "";

  constructor(fleet: Fleet, host: string, interrupt: AbortSignal) {
    this.fleet = fleet;
    this.host = host;
    this.interrupt = interrupt;
    this.link = new HostConnection(host, fleet.options);
  }

  /** Never repeated, since that could queue the work twice. */
  async begin<Name extends Call>(name: Name, ...args: unknown[]): Promise<Answer<Name>> {
    const interrupted = new Promise((resolve) => {
      if (this.interrupt.aborted) resolve(null);
      this.interrupt.addEventListener("abort", resolve);
    });
    await Promise.race([this.link.ready, interrupted]);
    if (this.interrupt.aborted) throw new UserError("Nothing was started.", EXIT.interrupted);
    return this.link.call(name, ...args).catch((error: unknown) => {
      if (!(error instanceof ConnectionError)) throw error;
      throw new ConnectionError(
        `${error.message} The work may have started: see \`gpubench-tui queue --host ${this.host}\`.`,
      );
    });
  }

  async call<Name extends Call>(name: Name, ...args: unknown[]): Promise<Answer<Name>> {
    for (let failures = 0; ; failures++) {
      const lastTry = failures >= MAX_RETRIES || (failures > 0 && this.interrupt.aborted);
      try {
        return await (await this.link.ready).call(name, ...args);
      } catch (error) {
        if (!(error instanceof ConnectionError)) throw error;
        this.link.close();
        if (lastTry)
          throw new ConnectionError(
            `${error.message} Its jobs were not stopped: see \`gpubench-tui queue --host ${this.host}\`.`,
          );
        if (failures === 0) this.fleet.output.warn(`${this.host}: ${error.message} Its jobs go on. Reconnecting.`);
        await delay(backoffMs(failures), null, { signal: this.interrupt }).catch(() => {});
        this.link = new HostConnection(this.host, this.fleet.options);
        this.reconnected = true;
      }
    }
  }

  /** Tells what the host is doing, if that is new, and waits until it is time to ask again. */
  async pause(doing: { key: string; text: string } | null): Promise<void> {
    if (doing && doing.key !== this.told) this.fleet.output.remark(`${this.host}: ${doing.text}`);
    this.told = doing?.key ?? this.told;
    await delay(POLL_MS);
  }

  close(): void {
    this.link.close();
  }
}
