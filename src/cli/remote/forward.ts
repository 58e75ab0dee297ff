// The commands that each host runs as they were typed.
import * as z from "zod";
import { checkReportSchema } from "../../core/check.ts";
import { EXIT } from "../../core/errors.ts";
import { orderSchema } from "../../core/job.ts";
import { validated } from "../../remote/ssh/connection.ts";
import type { Answer } from "../../remote/ssh/protocol.ts";
import {
  type Fleet,
  type HostAnswer,
  type HostOutcome,
  onEachHost,
  relayStderr,
  reportOutcomes,
  withConnection,
} from "./each-host.ts";

const entries = z.array(z.looseObject({ ...orderSchema.shape, status: z.string() }));
const rows = z.array(z.looseObject({})).optional();
const LISTS = [
  "results",
  "jobs",
  "finished",
  "devices",
  "gpus",
  "users",
  "events",
  "recorders",
  "answers",
  "findings",
] as const;
export const documentSchema = z.looseObject({
  schema: z.literal(1),
  results: entries.optional(),
  jobs: entries.optional(),
  finished: entries.optional(),
  devices: checkReportSchema.shape.devices.optional(),
  gpus: rows,
  users: rows,
  events: z.array(z.looseObject({ time: z.string().nullable() })).optional(),
  recorders: rows,
  answers: rows,
  findings: rows,
  deleted: z.array(z.string()).optional(),
  older: z.number().optional(),
  paused: z.boolean().optional(),
  pauseReason: z.string().nullable().optional(),
});

type Document = z.infer<typeof documentSchema>;

function merged(outcomes: readonly HostOutcome<Document>[]): object {
  const answers = outcomes.flatMap(({ host, value }) => (value ? { host, value } : []));
  const all: Record<string, unknown> = answers.length === 1 ? { ...answers[0]?.value } : {};
  const has = (key: string): boolean => answers.some(({ value }) => key in value);
  for (const key of LISTS.filter(has))
    all[key] = answers.flatMap(({ host, value }) => (value[key] ?? []).map((entry) => ({ ...entry, host })));
  (all.events as Document["events"])?.sort((a, b) => (a.time ?? "").localeCompare(b.time ?? ""));
  if (has("deleted")) all.deleted = answers.flatMap(({ value }) => value.deleted ?? []);
  if (has("older")) all.older = answers.reduce((sum, { value }) => sum + (value.older ?? 0), 0);
  if (has("paused") && outcomes.length > 1) {
    const paused = answers.filter(({ value }) => value.paused);
    all.paused = paused.length > 0;
    all.pauseReason = paused.map(({ host, value }) => `${host}: ${value.pauseReason}`).join("; ") || null;
  }
  // These cannot be added up over hosts.
  const hosts = outcomes.map(({ value, ...outcome }) => {
    const { coveredSeconds, periodSeconds, recording, background }: Partial<Document> = value ?? {};
    return { ...outcome, coveredSeconds, periodSeconds, recording, background };
  });
  return { ...all, hosts };
}

/** Prints what a host's command printed. */
export function answerOf(
  fleet: Fleet,
  host: string,
  { status, stdout, stderr }: Answer<"command">,
): HostAnswer<Document> {
  const { output, settings, hosts } = fleet;
  const problem = relayStderr(fleet, host, stderr) ?? (status === EXIT.done ? null : `It ended with status ${status}.`);
  if (!settings.json && stdout) {
    if (hosts.length > 1) output.line(`${host}:`);
    for (const line of stdout.trimEnd().split("\n")) output.line(hosts.length > 1 ? `  ${line}` : line);
  }
  return { exitStatus: status, problem, value: settings.json && stdout ? validated(documentSchema, stdout) : null };
}

export function reportAnswers(fleet: Fleet, outcomes: readonly HostOutcome<Document>[]): number {
  if (fleet.settings.json) fleet.output.json(merged(outcomes));
  return reportOutcomes(fleet, outcomes);
}

/** `ids` are those that the command names. One id is on one host, and that the others lack it is no failure. */
export async function forward(fleet: Fleet, ids: readonly string[]): Promise<number> {
  const argv = [...(fleet.output.unicode ? [] : ["--ascii"]), ...fleet.argv];
  const withoutId = new Set<string>();
  const outcomes = await onEachHost(fleet, (host) =>
    withConnection(fleet, host, async (link) => {
      const ran = await link.call("command", argv);
      if (ids.length === 1 && ran.status === EXIT.badInput && !(await link.call("knowsId", ids[0])))
        withoutId.add(host);
      return answerOf(fleet, host, ran);
    }),
  );
  const found = outcomes.some(({ exitStatus }) => exitStatus === EXIT.done);
  return reportAnswers(
    fleet,
    outcomes.map((each) =>
      found && withoutId.has(each.host) ? { ...each, exitStatus: EXIT.done, problem: null } : each,
    ),
  );
}
