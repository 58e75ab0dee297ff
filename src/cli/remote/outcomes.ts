// Doing one thing on every host at once, and telling how it went on each.
import { EXIT, UserError } from "../../core/errors.ts";
import { Link } from "../../remote/ssh/link.ts";
import { turnOf } from "../../remote/ssh/reconnect.ts";
import type { Output } from "../output.ts";
import type { Settings } from "../settings.ts";

export interface Fleet {
  hosts: string[];
  settings: Settings;
  output: Output;
  /** The shared options that the far side needs. */
  options: string[];
  /** The command line, less the hosts. */
  words: string[];
}

export interface Outcome<Value> {
  host: string;
  exitStatus: number;
  problem: string | null;
  value: Value | null;
}

export type Done<Value> = { value: Value | null; exitStatus?: number; problem?: string | null };

export function onEach<Value>(
  { hosts }: Fleet,
  act: (host: string) => Promise<Done<Value>>,
): Promise<Outcome<Value>[]> {
  return Promise.all(
    hosts.map(async (host, position) => {
      await turnOf(position);
      try {
        const { value, exitStatus = EXIT.done, problem = null } = await act(host);
        return { host, exitStatus, problem, value };
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        return { host, exitStatus: error.exitStatus, problem: error.message, value: null };
      }
    }),
  );
}

export async function linked<Value>(
  { options }: Fleet,
  host: string,
  act: (link: Link) => Promise<Value>,
): Promise<Value> {
  const link = await new Link(host, options).ready;
  return act(link).finally(() => link.close());
}

export function hostsOf(outcomes: readonly Outcome<unknown>[]): Omit<Outcome<unknown>, "value">[] {
  return outcomes.map(({ value: _, ...outcome }) => outcome);
}

/** Tells of each host's problem. The status is 0 only if it was 0 on every host. */
export function conclude({ output }: Fleet, outcomes: readonly Outcome<unknown>[]): number {
  for (const { host, problem } of outcomes) if (problem) output.warn(`gpubench-tui: ${host}: ${problem}`);
  const statuses = outcomes.map(({ exitStatus }) => exitStatus);
  const gravest = [EXIT.interrupted, EXIT.failed, EXIT.badInput].find((status) => statuses.includes(status));
  return gravest ?? Math.max(...statuses);
}

/** Passes on what a command said on standard error, and gives its last words if it failed with some. */
export function relay({ output }: Fleet, host: string, stderr: string): string | null {
  const lines = stderr.split("\n").filter(Boolean).slice(-200);
  const failure = lines.findLast((line) => line.startsWith("gpubench-tui: "));
  for (const line of lines) if (line !== failure) output.warn(`${host}: ${line}`);
  return failure?.replace("gpubench-tui: ", "") ?? null;
}
