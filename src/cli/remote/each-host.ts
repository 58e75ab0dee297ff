// Doing one thing on every host at once, and telling how it went on each.
import { EXIT, UserError } from "../../core/errors.ts";
import { HostConnection } from "../../remote/ssh/connection.ts";
import type { Output } from "../output.ts";
import type { Settings } from "../settings.ts";

export interface Fleet {
  hosts: string[];
  settings: Settings;
  output: Output;
  /** The shared options that the far side needs. */
  options: string[];
  /** The command line, less the hosts. */
  argv: string[];
}

export interface HostOutcome<Value> {
  host: string;
  exitStatus: number;
  problem: string | null;
  value: Value | null;
}

export type HostAnswer<Value> = { value: Value | null; exitStatus?: number; problem?: string | null };

export function onEachHost<Value>(
  { hosts }: Fleet,
  act: (host: string) => Promise<HostAnswer<Value>>,
): Promise<HostOutcome<Value>[]> {
  return Promise.all(
    hosts.map(async (host) => {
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

export async function withConnection<Value>(
  { options }: Fleet,
  host: string,
  act: (link: HostConnection) => Promise<Value>,
): Promise<Value> {
  const link = await new HostConnection(host, options).ready;
  return act(link).finally(() => link.close());
}

export function hostsOf(outcomes: readonly HostOutcome<unknown>[]): Omit<HostOutcome<unknown>, "value">[] {
  return outcomes.map(({ value: _, ...outcome }) => outcome);
}

/** Tells of each host's problem. The status is 0 only if it was 0 on every host. */
export function reportOutcomes({ output }: Fleet, outcomes: readonly HostOutcome<unknown>[]): number {
  for (const { host, problem } of outcomes) if (problem) output.warn(`gpubench-tui: ${host}: ${problem}`);
  const statuses = outcomes.map(({ exitStatus }) => exitStatus);
  const gravest = [EXIT.interrupted, EXIT.failed, EXIT.badInput].find((status) => statuses.includes(status));
  return gravest ?? Math.max(...statuses);
}

/** Passes on what a command said on standard error, and gives its last words if it failed with some. */
export function relayStderr({ output }: Fleet, host: string, stderr: string): string | null {
  const lines = stderr.split("\n").filter(Boolean).slice(-200);
  const failure = lines.findLast((line) => line.startsWith("gpubench-tui: "));
  for (const line of lines) if (line !== failure) output.warn(`${host}: ${line}`);
  return failure?.replace("gpubench-tui: ", "") ?? null;
}
