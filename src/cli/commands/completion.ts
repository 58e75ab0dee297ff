import type { Command } from "commander";
import { suites } from "../../bench/plans/suites.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import { STATUSES } from "../../core/filter.ts";
import { suggest } from "../../core/strings.ts";
import { ENGINES } from "../../engines/list.ts";
import { Queue } from "../../queue/queue.ts";
import { ResultStore } from "../../results/store.ts";
import { WORKLOADS } from "../../workloads/list.ts";
import { offers, SCRIPTS, type Values } from "../completions.ts";
import type { Settings } from "../settings.ts";

const OFFERED_IDS = 30;

export function completion(_: Settings, [shell = ""]: string[]): number {
  if (!Object.hasOwn(SCRIPTS, shell))
    throw new UserError(`There are no completions for "${shell}". ${suggest(shell, Object.keys(SCRIPTS))}`);
  console.log(SCRIPTS[shell]);
  return EXIT.done;
}

function valuesFor({ stateDir }: Settings): Values {
  const store = new ResultStore(stateDir, { readonly: true });
  const names = (list: readonly { name: string }[]): string[] => list.map(({ name }) => name);
  const ids = (): string[] => store.ids().slice(-OFFERED_IDS);
  // Bash puts an offer on the command line as it is, so a tag that would need quotes is left out.
  const tags = (): string[] =>
    store.entries().flatMap(({ tag }) => (tag !== null && /^\w[\w.+-]*$/.test(tag) ? tag : []));
  const sources: Record<string, (words: readonly string[]) => string[]> = {
    run: () => [...names(WORKLOADS), ...names(suites())],
    "--workload": () => names(WORKLOADS),
    "--engine": () => ["auto", ...names(ENGINES)],
    "--device": () => ["auto", "cpu", "all", "software"],
    "--set": (words) =>
      WORKLOADS.flatMap(({ name, params }) => (words.includes(name) ? params.map((param) => `${param.name}=`) : [])),
    "--status": () => [...STATUSES],
    "--tag": tags,
    completion: () => Object.keys(SCRIPTS),
    compare: () => [...tags(), ...ids()],
    export: () => [...tags(), ...ids()],
    show: ids,
    rerun: ids,
    delete: ids,
    stop: () => ["all", ...new Queue(stateDir).read().jobs.map(({ job }) => job.id)],
  };
  return (of, words) => sources[of]?.(words) ?? [];
}

export function complete(program: Command, settings: Settings, words: string[]): number {
  for (const offer of offers(program, words, valuesFor(settings))) console.log(offer);
  return EXIT.done;
}
