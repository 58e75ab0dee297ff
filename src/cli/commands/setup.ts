import { placeJobs } from "../../bench/place/jobs.ts";
import type { MachineView } from "../../bench/place/place.ts";
import { survey } from "../../bench/place/survey.ts";
import { deviceLabel } from "../../core/device.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import { NO_OPTIONS } from "../../core/request.ts";
import { findEngine } from "../../engines/list.ts";
import { QueueClient } from "../../queue/client.ts";
import { ResultStore } from "../../results/store.ts";
import { outcome } from "../../text/result.ts";
import { askPair } from "../ask-pair.ts";
import { type ChoiceFlags, choiceFrom } from "../choice.ts";
import { exitStatusOf, runAndFollow } from "../follow.ts";
import { Output } from "../output.ts";
import { requireWritable, type Settings } from "../settings.ts";
import { save, settingsPath } from "../settings-file.ts";
import { thisMachine } from "../this-machine.ts";

interface Wanted {
  device: string;
  engine: string;
}

function one(what: string, names: string[] | null): string {
  const [name = "auto", second] = names ?? [];
  if (second === undefined && name.toLowerCase() !== "all") return name;
  throw new UserError(`setup saves one ${what}, and was given ${names?.join(",")}. Name one.`);
}

async function ask(view: MachineView, output: Output): Promise<Wanted> {
  output.transient("Asking each engine which devices it can use");
  const { devices } = await survey(view);
  const pairs = devices.flatMap((device) => device.engines.map((engine) => ({ device, engine })));
  const usable = pairs.filter(({ engine }) => engine.usable);
  if (usable.length === 0)
    throw new UserError("No engine works here. `gpubench-tui devices` says why.", EXIT.nothingRan);
  if (usable.length < pairs.length) output.remark("`gpubench-tui devices` says why other engines are missing.");
  const { device, engine } = await askPair(usable, output);
  // Saved as `auto`, the best engine gives way to a better one that is installed later.
  const isBest = device.engines.find((each) => each.usable) === engine && !findEngine(engine.name).onlyByName;
  return { device: device.id, engine: isBest ? "auto" : engine.name };
}

export async function setup(settings: Settings, _args: string[], flags: ChoiceFlags): Promise<number> {
  requireWritable(settings);
  const output = new Output(settings);
  const view = await thisMachine(settings);
  const { devices, engines } = choiceFrom(flags, process.env, view.snapshot);
  const asks = !devices && !engines && !settings.json && process.stdin.isTTY && process.stdout.isTTY;
  const wanted = asks ? await ask(view, output) : { device: one("device", devices), engine: one("engine", engines) };

  const proof = {
    targets: ["matmul"],
    set: {},
    options: { ...NO_OPTIONS, quick: true },
    tag: "setup",
    together: false,
  };
  const jobs = await placeJobs({ ...proof, devices: [wanted.device], engines: [wanted.engine] }, view);
  for (const warning of jobs.flatMap(({ warnings }) => warnings)) output.warn(warning);
  const queue = { client: new QueueClient(settings.stateDir), store: new ResultStore(settings.stateDir), output };
  const { results, interrupted } = await runAndFollow(jobs, queue, () => {});
  const [result] = results;
  if (interrupted || !result)
    throw new UserError("The test did not end, so nothing was saved.", interrupted ? EXIT.interrupted : EXIT.failed);

  const path = settingsPath(process.env);
  const chosen = {
    device: result.device.id,
    engine: wanted.engine,
    ...(settings.python && { python: settings.python }),
  };
  const proved = result.status === "ok";
  if (proved) save(path, chosen);
  if (settings.json) output.json({ saved: proved ? { ...chosen, path } : null, results });
  const where = `${deviceLabel(result.device)} (${result.device.name}) with ${result.engine}`;
  if (!proved)
    throw new UserError(
      `Nothing was saved. A small matmul on ${where}: ${outcome(result)}. ${result.reason}`,
      exitStatusOf(results),
    );
  if (!settings.json) output.line(`${where} passed a checked matmul, and is saved as the default in ${path}.`, "good");
  return EXIT.done;
}
