// The far end of --host. It answers on its standard streams, and ends with them. Jobs belong to the runner, and go on.

import { execFile } from "node:child_process";
import { Checks } from "../../check/checks.ts";
import { checkPassively } from "../../check/passive.ts";
import { readRules } from "../../check/rules/settings-file.ts";
import { commandId } from "../../command/read-log.ts";
import type { CheckRequest } from "../../core/check.ts";
import type { CommandRequest } from "../../core/command.ts";
import { EXIT, messageOf, UserError } from "../../core/errors.ts";
import { isMeasuring } from "../../core/job.ts";
import type { Gpu, Snapshot } from "../../core/reading.ts";
import type { RunRequest } from "../../core/request.ts";
import { hasWork, QueueClient } from "../../queue/client.ts";
import { type Answer, type Call, HEARTBEAT_MS } from "../../remote/ssh/protocol.ts";
import { LINE_PREFIX } from "../../remote/ssh/shell.ts";
import { ResultStore } from "../../results/store.ts";
import { eachLine } from "../../system/lines.ts";
import { programPath } from "../../system/programs.ts";
import { watchSampler } from "../../telemetry/feed.ts";
import { fullReport } from "../../telemetry/nvidia/report.ts";
import { type Card, cardTroubles } from "../card-troubles.ts";
import { progressOf } from "../job-progress.ts";
import { runsOf } from "../live-services.ts";
import { beginSummary } from "../run-summary.ts";
import type { Settings } from "../settings.ts";
import { thisMachine } from "../this-machine.ts";

const POLL_MS = { busy: 250, calm: 1000 };
const MAX_OUTPUT_MIB = 24;

type Handlers = Record<Call, (...args: never[]) => unknown>;

function send(kind: string, value: unknown): void {
  process.stdout.write(`${LINE_PREFIX}${kind} ${JSON.stringify(value)}\n`);
}

function command(args: string[]): Promise<Answer<"command">> {
  return new Promise((resolve, reject) => {
    const options = { maxBuffer: MAX_OUTPUT_MIB * 2 ** 20 };
    const child = execFile(process.execPath, [programPath("cli"), ...args], options, (error, stdout, stderr) => {
      if (error?.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER")
        reject(new UserError(`The answer is over ${MAX_OUTPUT_MIB} MiB. Ask for less, with --limit or a filter.`));
      else resolve({ status: child.exitCode ?? EXIT.failed, stdout, stderr });
    });
    process.on("exit", () => child.kill("SIGHUP"));
  });
}

function handlersFor(settings: Settings): { handlers: Handlers; tell(): void } {
  const runs = runsOf(settings);
  const client = new QueueClient(settings.stateDir, settings);
  const checks = new Checks(settings.stateDir, client, settings);
  const summarize = beginSummary(settings.stateDir);
  const watched = { work: false, results: false };
  let seen: Snapshot | null = null;
  let told = "";
  let timer: NodeJS.Timeout | undefined;

  function tell(): void {
    if (!watched.work) return;
    clearTimeout(timer);
    const view = client.look();
    const latest = watched.results && runs.results();
    if (latest) send("results", latest);
    const work = { queue: { jobs: view.jobs, pauseReason: view.pauseReason }, check: runs.check() };
    const text = JSON.stringify(work);
    if (text !== told) send("work", work);
    told = text;
    timer = setTimeout(tell, POLL_MS[hasWork(view) && watched.results && !isMeasuring(view) ? "busy" : "calm"]);
  }

  const handlers: Handlers = {
    ...runs,
    command,
    watchReadings() {
      const feed = watchSampler(settings.sampler, (snapshot) => {
        seen = snapshot;
        if (!process.stdout.writableNeedDrain) send("reading", snapshot);
      });
      process.on("exit", () => feed.stop());
    },
    watchWork: () => void Object.assign(watched, { work: true }),
    watchResults: () => void Object.assign(watched, { results: true }),
    progress: (ids: string[]) => progressOf(client.look(), ids),
    knowsId: (part: string) =>
      [...client.look().jobs.map(({ job }) => job.id), ...new ResultStore(settings.stateDir, settings).ids()].some(
        (id) => id.startsWith(part) || id.endsWith(part),
      ),
    result: (id: string) => new ResultStore(settings.stateDir, settings).read(id),
    addCommand: (request: CommandRequest) => runs.addCommand({ ...request, login: true }),
    commandId: (given: string) => commandId(given, settings.stateDir, client),
    cardTroubles: (gpus: Card[]) => cardTroubles(settings, Promise.resolve({ gpus })),
    changes: () => summarize([]),
    startCheck: async (request: CheckRequest) =>
      checks.start(request, await thisMachine(settings, "first", { details: true }), settings.sampler.sysroot),
    checkPassively: (request: CheckRequest) => checkPassively(request, settings.sampler, () => {}),
    readCheck: (id: string | null) => (id === null ? checks.latest() : checks.read(id)),
    siblingLimits: (path: string) => readRules(path).limits,
    plan: (request: RunRequest) => runs.jobsFor(request, seen),
    fullReport: (gpu: Gpu) => fullReport(gpu, new AbortController().signal),
  };
  return { handlers, tell };
}

export function agent(settings: Settings): Promise<number> {
  const { handlers, tell } = handlersFor(settings);
  eachLine(process.stdin, async (line) => {
    const { id, name, args } = JSON.parse(line) as { id: number; name: Call; args: never[] };
    try {
      const value = (await handlers[name](...args)) ?? null;
      // First, so that whoever asked for a change sees it once the answer comes.
      tell();
      send("reply", { id, value });
    } catch (error) {
      const status = error instanceof UserError ? error.exitStatus : EXIT.failed;
      send("reply", { id, value: null, error: { message: messageOf(error), status } });
    }
  });
  send("hello", null);
  setInterval(() => send("beat", null), HEARTBEAT_MS);
  return new Promise(() => process.stdin.on("end", () => process.exit(EXIT.done)));
}
