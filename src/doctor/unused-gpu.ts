// A program that left the GPU unused may have had no choice.
import type { StoredDiagnosis } from "../core/diagnosis.ts";
import type { Gpu } from "../core/reading.ts";
import { pythonOfCommand } from "./find-python.ts";
import { whyPythonCannotUseGpus } from "./pytorch.ts";

/** The diagnoses of a command that ran here, with the real cause in place of guesses where its Python cannot use the GPUs. */
export async function withSoftwareCause<T extends StoredDiagnosis>(
  diagnoses: readonly T[],
  argv: readonly string[],
  gpus: readonly Gpu[],
): Promise<T[]> {
  const isUnused = ({ kind }: T): boolean => kind === "gpu-unused";
  const python = diagnoses.some(isUnused) ? pythonOfCommand(argv, process.env, process.cwd()) : null;
  const assigned = argv[0]?.endsWith("env")
    ? argv.slice(
        1,
        argv.findIndex((word, at) => at > 0 && !/^\w+=/.test(word)),
      )
    : [];
  const env = { ...process.env, ...Object.fromEntries(assigned.map((word) => word.split(/=(.*)/s, 2))) };
  const cause = python && (await whyPythonCannotUseGpus({ python, gpus, env }));
  return diagnoses.map((each) =>
    cause && isUnused(each) ? { ...each, evidence: [...each.evidence, cause.message], advice: cause.advice } : each,
  );
}
