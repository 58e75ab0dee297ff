// An all-reduce over several hosts. Each queues a job of its own, and those are followed from here as one.
import * as z from "zod";
import { formatRendezvous, type NodeFlags, parseRendezvous, RANK_VARIABLES } from "../../bench/nodes.ts";
import type { RunFlags } from "../../bench/run-flags.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import { orderSchema } from "../../core/job.ts";
import type { Result } from "../../core/result.ts";
import { validated } from "../../remote/ssh/connection.ts";
import { exitStatusOf } from "../follow.ts";
import { noResult, pausedLine } from "../job-progress.ts";
import { printResult } from "../print-run.ts";
import { statusCounts, summaryLine } from "../run-summary.ts";
import { requireWritable } from "../settings.ts";
import { type Fleet, type HostOutcome, hostsOf, onEachHost, relayStderr, reportOutcomes } from "./each-host.ts";
import { abortOnInterrupt, JobFollower } from "./job-follower.ts";

const queuedSchema = z.object({
  jobs: z.array(z.looseObject(orderSchema.shape)),
  rendezvous: z.object({ host: z.string(), port: z.number() }),
});

type Queued = z.infer<typeof queuedSchema>;
type HostResult = Result & { host: string };

async function queueOn(fleet: Fleet, follower: JobFollower, flags: RunFlags, meetAt?: string): Promise<Queued> {
  const added = [
    ...["--detach", "--json", "--quiet", `--node-rank=${fleet.hosts.indexOf(follower.host)}`],
    ...(flags.set?.nodes ? [] : [`--set=nodes=${fleet.hosts.length}`]),
    ...(meetAt ? [`--rendezvous=${meetAt}`] : []),
    ...Object.entries(process.env).flatMap(([name, value]) =>
      RANK_VARIABLES.test(name) ? `--rank-env=${name}=${value}` : [],
    ),
  ];
  // The first host's answer takes the place of what the user gave, which may lack the port.
  const argv = fleet.argv.filter(
    (word, at, all) => !meetAt || !(/^--rendezvous(=|$)/.test(word) || all[at - 1] === "--rendezvous"),
  );
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const { status, stdout, stderr } = await follower.begin("command", argv.toSpliced(end, 0, ...added));
  const problem = relayStderr(fleet, follower.host, stderr);
  if (problem || !stdout) throw new UserError(problem ?? "It queued nothing.", status || EXIT.failed);
  return validated(queuedSchema, stdout);
}

/** When one node fails the others do too, and it is the cause that tells most. */
function mostTelling(results: readonly HostResult[]): HostResult | undefined {
  const order = ({ status, problem }: Result): number =>
    status === "ok" ? 3 : status === "stopped" ? 2 : problem === "peer-failed" ? 1 : 0;
  return results.toSorted((a, b) => order(a) - order(b))[0];
}

/** The parts of each all-reduce, as they come in from the hosts. */
class Parts {
  private readonly parts: HostResult[][] = [];
  private readonly fleet: Fleet;
  /** A host that is lost takes all that is unfinished with it. */
  abandoned = false;

  constructor(fleet: Fleet) {
    this.fleet = fleet;
  }

  add(turn: number, result: HostResult): void {
    const { hosts, settings, output } = this.fleet;
    const known = [...(this.parts[turn] ?? []), result].sort((a, b) => hosts.indexOf(a.host) - hosts.indexOf(b.host));
    this.parts[turn] = known;
    const whole = known.length === hosts.length && this.whole(known);
    if (whole && !settings.json)
      printResult(output, whole, whole.status === "ok" ? `${hosts.length} hosts, from ${whole.host}` : whole.host);
  }

  /** A node that only saw another fail is no reason to stop the rest: the one at fault has yet to name its rank. */
  isLost(turn: number): boolean {
    return (
      this.abandoned ||
      (this.parts[turn] ?? []).some(({ status, problem }) => status !== "ok" && problem !== "peer-failed")
    );
  }

  private whole(parts: readonly HostResult[]): HostResult | undefined {
    const result = mostTelling(parts);
    const named = (text: string): string =>
      text.replace(/\bnode (\d+)/gi, (words, node) => `${words}, ${this.fleet.hosts[Number(node)]},`);
    const warnings = [...new Set(parts.flatMap((part) => part.warnings))];
    return result && { ...result, warnings, reason: result.reason && named(result.reason).replaceAll(",)", ")") };
  }

  results(): HostResult[] {
    // Without all its parts, a good one proves nothing.
    return this.parts
      .flatMap((parts) => this.whole(parts) ?? [])
      .filter((result, turn) => result.status !== "ok" || this.parts[turn]?.length === this.fleet.hosts.length);
  }
}

async function follow(follower: JobFollower, ids: string[], parts: Parts, interrupt: AbortSignal): Promise<void> {
  for (let turn = 0; turn < ids.length; ) {
    const { left, doing, crash } = await follower.call("progress", ids.slice(turn));
    const lost = left.filter((id) => interrupt.aborted || parts.isLost(ids.indexOf(id)));
    if (lost.length > 0) await follower.call("stop", lost);
    for (let id = ids[turn]; id !== undefined && !left.includes(id); id = ids[++turn]) {
      const result = await follower.call("result", id);
      if (!result) throw noResult(id);
      parts.add(turn, { ...result, host: follower.host });
    }
    if (crash && left.length > 0 && lost.length === 0) {
      await follower.call("stop", left);
      throw new UserError(pausedLine("The all-reduce did not run", crash, follower.host), EXIT.failed);
    }
    if (turn < ids.length) await follower.pause(doing);
  }
}

/** The first host goes first, since it says where to meet. */
async function queueAll(
  fleet: Fleet,
  flags: RunFlags & NodeFlags,
  connect: (host: string) => JobFollower,
): Promise<HostOutcome<Queued>[]> {
  const on = (hosts: string[], meetAt?: string): Promise<HostOutcome<Queued>[]> =>
    onEachHost({ ...fleet, hosts }, async (host) => ({
      value: await queueOn(fleet, connect(host), flags, meetAt),
    }));
  const first = await on(fleet.hosts.slice(0, 1));
  const place = first[0]?.value?.rendezvous;
  return place ? [...first, ...(await on(fleet.hosts.slice(1), formatRendezvous(place)))] : first;
}

export async function allReduce(fleet: Fleet, flags: RunFlags & NodeFlags): Promise<number> {
  const { settings, output } = fleet;
  requireWritable(settings);
  if (flags.nodeRank !== undefined)
    throw new UserError("With --host, the hosts' order gives each its --node-rank. Leave it out.");
  if (flags.rendezvous !== undefined) parseRendezvous(flags.rendezvous);
  const interrupt = abortOnInterrupt();
  const followers = new Map<string, JobFollower>();
  const parts = new Parts(fleet);
  const queued = await queueAll(
    fleet,
    flags,
    (host) => followers.set(host, new JobFollower(fleet, host, interrupt)).get(host) as JobFollower,
  );
  parts.abandoned = queued.some(({ value }) => !value);
  const detached = flags.detach && !parts.abandoned;
  const outcomes = detached
    ? queued
    : await onEachHost({ ...fleet, hosts: queued.map(({ host }) => host) }, async (host) => {
        const outcome = queued.find((each) => each.host === host) as HostOutcome<Queued>;
        const ids = outcome.value?.jobs.map(({ id }) => id) ?? [];
        await follow(followers.get(host) as JobFollower, ids, parts, interrupt).catch((error) => {
          parts.abandoned = true;
          throw error;
        });
        return outcome;
      });
  for (const follower of followers.values()) follower.close();

  const results = parts.results();
  const summary = {
    runs: results.length,
    statuses: statusCounts(results),
    wallSeconds: process.uptime(),
    memoryChangeBytes: null,
    diskChangeBytes: null,
  };
  const jobs = queued.flatMap(({ host, value }) => value?.jobs.map((job) => ({ ...job, host })) ?? []);
  if (settings.json)
    output.json({
      ...(detached ? { results: jobs, jobs } : { results, sweeps: [], summary }),
      hosts: hostsOf(outcomes),
    });
  else if (detached) for (const { id, host } of jobs) output.line(`${id}  all-reduce on ${host}`);
  else if (results.length > 0) output.line(summaryLine(summary));
  const status = reportOutcomes(fleet, outcomes);
  if (interrupt.aborted) return EXIT.interrupted;
  return status || (detached ? EXIT.done : exitStatusOf(results));
}
