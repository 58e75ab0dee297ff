import { messageOf, UserError } from "../../core/errors.ts";
import type { Params } from "../../core/job.ts";
import type { Comparison } from "../../core/step.ts";
import { plural, printable } from "../../core/strings.ts";
import type { ModelReport } from "../../core/workload-figures.ts";
import type { ModelRuntime, ModelTensors } from "../../graph/model-file.ts";
import type { Random } from "../../graph/random.ts";
import { describeInputs } from "../../text/model-file.ts";
import type { Context, Prepared } from "../workload.ts";
import type { Axes } from "./axes.ts";
import { countFlops, uncountable } from "./flops.ts";
import { sizesToTry } from "./other-sizes.ts";
import { compareOutputs, nonFiniteWarnings, sampleOutputs, toleranceFor } from "./outputs.ts";
import { fallbackWarnings, summarizeOps } from "./placement.ts";
import type { Model } from "./read.ts";
import { makeInput } from "./values.ts";

const NAMED_AXES = 8;

class Refused extends UserError {}

/** ONNX Runtime's message without the places in its source, which take up most of it. */
function plainly(error: unknown): string {
  const message = messageOf(error)
    .replace(/\S*\/onnxruntime\S*:\d+ (?:(?:[\w:<>,*& ]+ )?[\w:<>~]+\(.*?\)(?: const)?(?: \[with .*?\])? )?/g, "")
    .replace(/Non-zero status code returned while running|Status Message:/g, "");
  return printable(message).replace(/\s+/g, " ").trim().slice(0, 500).replace(/\.$/, "");
}

type Inputs = { feeds: ModelTensors; inputs: ModelReport["inputs"] };

function makeInputs(model: Model, axes: Axes, params: Params, random: Random): Inputs {
  const lengths = { past: Number(params[axes.past ?? ""] ?? 0), sequence: Number(params[axes.sequence ?? ""] ?? 1) };
  const feeds: ModelTensors = {};
  const inputs = model.inputs.map((input): ModelReport["inputs"][number] => {
    const shape = axes.shapeOf(input, params);
    const { tensor, words } = makeInput(input, shape, lengths, random);
    feeds[input.name] = tensor;
    return { name: input.name, type: input.type, shape, values: words };
  });
  return { feeds, inputs };
}

/** With the job's sizes, or else with the first other likely ones that the model takes. */
export async function prepare(model: Model, axes: Axes, context: Context): Promise<Prepared> {
  const { backend, params, random, guessed = [] } = context;
  try {
    return await prepareAsGiven(model, axes, context);
  } catch (error) {
    if (!(error instanceof Refused) || guessed.every((name) => name === axes.batch)) throw error;
    const tried: Params[] = [];
    function* candidates(): Generator<ModelTensors> {
      for (const sizes of sizesToTry(model, axes, params, guessed)) {
        tried.push(sizes);
        yield makeInputs(model, axes, sizes, random).feeds;
      }
    }
    const at = await (backend.files as ModelRuntime).firstAccepted(model.loadPath, candidates());
    if (at === null && tried.length > 1)
      throw new UserError(`${error.message} It also refused ${plural(tried.length - 1, "other set")} of sizes.`);
    // Where the first sizes run on the CPU, they are not what the device refused.
    if (!at) throw error;
    const taken = tried[at] as Params;
    const changed = guessed.filter((name) => taken[name] !== params[name]);
    const words = (sizes: Params): string => changed.map((name) => `${name}=${sizes[name]}`).join(" ");
    const note = `The model refused ${words(params)}, so it ran with ${words(taken)}, the first other sizes that it took. --set chooses your own.`;
    const prepared = await prepareAsGiven(model, axes, { ...context, params: taken }, [note]);
    return { ...prepared, params: Object.fromEntries(changed.map((name) => [name, Number(taken[name])])) };
  }
}

async function prepareAsGiven(model: Model, axes: Axes, context: Context, notes: string[] = []): Promise<Prepared> {
  const { backend, device, params, random } = context;
  const { structure, loadPath } = model;
  const runtime = backend.files as ModelRuntime;
  const { feeds, inputs } = makeInputs(model, axes, params, random);

  async function explained<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      const names = axes.params.slice(0, NAMED_AXES).map(({ name }) => name);
      const fix = names.length > 0 ? ` Other sizes may suit it: --set changes ${names.join(", ")}.` : "";
      const given = `The inputs made for it were ${describeInputs(inputs) || "none"}.`;
      throw new Refused(printable(`ONNX Runtime could not run it: ${plainly(error)}. ${given}${fix}`));
    }
  }

  // Each session is freed before the next is made, since two of a large model may not fit.
  const onGpu = device.kind !== "cpu";
  const profile = await explained(runtime.profile(loadPath, feeds));
  const ops = summarizeOps(profile);
  const warnings = new Set(onGpu ? fallbackWarnings(ops) : []);
  if (onGpu) notes.push("Each step copies the inputs to the device and the outputs back.");

  const obstacles = uncountable(structure.nodes);
  const plain = async (): Promise<{ flops: number | null; sampled: ReturnType<typeof sampleOutputs> }> => {
    const ran = await explained(runtime.runPlainly(loadPath, feeds));
    return { flops: countFlops(ran.ops), sampled: sampleOutputs(ran.outputs, random) };
  };
  const reference = onGpu || obstacles.length === 0 ? await plain() : null;
  if (obstacles.length > 0) notes.push(`FLOPs are not counted, because of ${obstacles.slice(0, 4).join(", ")}.`);

  const start = performance.now();
  const session = await explained(runtime.load(loadPath, feeds));
  const compileSeconds = (performance.now() - start) / 1000;

  async function check(): Promise<Comparison[]> {
    const { outputs } = await explained(session.run(1));
    const tolerance = toleranceFor(structure, runtime.mayRound);
    const compared = onGpu && reference ? compareOutputs(outputs, reference.sampled, structure, tolerance) : null;
    for (const warning of [...nonFiniteWarnings(outputs), ...(compared?.warnings ?? [])]) warnings.add(warning);
    return compared?.comparisons ?? [];
  }

  return {
    work: { flopsPerStep: obstacles.length === 0 ? reference?.flops : null },
    step: (repeats) => explained(session.run(repeats)),
    check,
    findings: () => ({ model: { inputs, ops }, compileSeconds, notes, warnings: [...warnings] }),
  };
}
