// The commands that each host runs as they were typed: queue, history and show.
import * as z from "zod";
import { checkReportSchema } from "../../core/check.ts";
import { EXIT } from "../../core/errors.ts";
import { orderSchema } from "../../core/job.ts";
import { validated } from "../../remote/ssh/connection.ts";
import {
  type Fleet,
  type HostOutcome,
  hostsOf,
  onEachHost,
  relayStderr,
  reportOutcomes,
  withConnection,
} from "./each-host.ts";

const entries = z.array(z.looseObject({ ...orderSchema.shape, status: z.string() }));
export const documentSchema = z.looseObject({
  schema: z.literal(1),
  results: entries.optional(),
  jobs: entries.optional(),
  devices: checkReportSchema.shape.devices.optional(),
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
  for (const key of (["results", "jobs", "devices"] as const).filter(has))
    all[key] = answers.flatMap(({ host, value }) => (value[key] ?? []).map((entry) => ({ ...entry, host })));
  if (has("deleted")) all.deleted = answers.flatMap(({ value }) => value.deleted ?? []);
  if (has("older")) all.older = answers.reduce((sum, { value }) => sum + (value.older ?? 0), 0);
  if (has("paused") && outcomes.length > 1) {
    const paused = answers.filter(({ value }) => value.paused);
    all.paused = paused.length > 0;
    all.pauseReason = paused.map(({ host, value }) => `${host}: ${value.pauseReason}`).join("; ") || null;
  }
  return { ...all, hosts: hostsOf(outcomes) };
}

/** `ids` are those that the command names. One id is on one host, and that the others lack it is no failure. */
export async function forward(fleet: Fleet, ids: readonly string[]): Promise<number> {
  const { output, settings, hosts, argv } = fleet;
  let outcomes = await onEachHost(fleet, async (host) => {
    const looks = output.unicode ? [] : ["--ascii"];
    const { status, stdout, stderr } = await withConnection(fleet, host, (link) =>
      link.call("command", [...looks, ...argv]),
    );
    const problem =
      relayStderr(fleet, host, stderr) ?? (status === EXIT.done ? null : `It ended with status ${status}.`);
    if (!settings.json && stdout) {
      if (hosts.length > 1) output.line(`${host}:`);
      for (const line of stdout.trimEnd().split("\n")) output.line(hosts.length > 1 ? `  ${line}` : line);
    }
    return { exitStatus: status, problem, value: settings.json && stdout ? validated(documentSchema, stdout) : null };
  });
  if (ids.length === 1 && outcomes.some(({ exitStatus }) => exitStatus === EXIT.done)) {
    outcomes = outcomes.map((each) =>
      /^There is no (job|result) /.test(each.problem ?? "") ? { ...each, exitStatus: EXIT.done, problem: null } : each,
    );
  }
  if (settings.json) output.json(merged(outcomes));
  return reportOutcomes(fleet, outcomes);
}
