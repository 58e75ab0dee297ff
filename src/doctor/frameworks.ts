// Whether the frameworks in one Python can use the GPUs.
import type { Finding } from "../core/check.ts";
import { finding } from "../core/finding.ts";
import type { Gpu } from "../core/reading.ts";
import { joined } from "../core/strings.ts";
import { type Cause, driverCuda, whyCudaDoesNotStart } from "./cuda-driver.ts";
import { firstLine, type PythonFacts, probePython } from "./probe.ts";
import { installAdvice, pytorchFindings } from "./pytorch.ts";
import { pip } from "./wheels.ts";

const OTHERS = { jax: "JAX", tensorflow: "TensorFlow" } as const;
type Other = keyof typeof OTHERS;

/** Both take their CUDA libraries from an extra of their package. The version stays as it is. */
function extraAdvice(name: Other, { version }: PythonFacts, base: PythonFacts, gpus: readonly Gpu[]): string | null {
  if (gpus[0]?.vendor !== "nvidia") return null;
  if ((driverCuda(base, gpus) ?? 120) < 120) return "Its builds are for CUDA 12. Update the driver to 525 or newer.";
  const extra = name === "jax" ? "jax[cuda12]" : "tensorflow[and-cuda]";
  return `Run \`${pip(base, `install '${extra}${version ? `==${version}` : ""}'`)}\`.`;
}

function otherFinding(name: Other, facts: PythonFacts, cause: Cause, verdict: "warn" | "fail"): Finding {
  const it = joined([OTHERS[name], facts.version], " ");
  if (facts.usable) return finding(name, "pass", `${it} sees the GPUs.`);
  if (facts.interrupted) return finding(name, "not-judged", `${it} was not tried: ${facts.interrupted}.`);
  const what = facts.error ? `does not start: ${firstLine(facts.error)}` : "sees no GPU";
  return finding(name, verdict, joined([`${it} ${what}.`, cause.message], " "), cause.advice);
}

/** `gpus` are from `computeGpus`, and are not empty. */
export async function frameworkFindings(
  python: string | undefined,
  gpus: readonly Gpu[],
  env: NodeJS.ProcessEnv,
): Promise<Finding[]> {
  const notJudged = (message: string, advice: string): Finding => finding("pytorch", "not-judged", message, advice);
  const another = "Activate your environment, or name its Python with --python.";
  if (python === undefined) return [notJudged("No Python was found.", another)];
  const facts = await probePython(python, "torch", env);
  const { installed } = facts;
  if (installed === null)
    return [notJudged(`${python} did not run our script, which needs Python 3.8: ${facts.interrupted}.`, another)];
  const noCuda = gpus[0]?.vendor === "nvidia" ? whyCudaDoesNotStart(facts, gpus, env) : null;
  const hasTorch = installed.includes("torch");
  const others = await Promise.all(
    (Object.keys(OTHERS) as Other[])
      .filter((name) => installed.includes(name))
      .map(async (name) => {
        const own = await probePython(python, name, env);
        const keptOff = name === "jax" && env.JAX_PLATFORMS === "cpu";
        const cause = keptOff
          ? { message: "JAX_PLATFORMS=cpu keeps it off them.", advice: "Run `unset JAX_PLATFORMS`." }
          : (noCuda ?? { message: "", advice: extraAdvice(name, own, facts, gpus) });
        // Beside PyTorch it is often there only for its tools, such as TensorBoard.
        return otherFinding(name, own, cause, hasTorch ? "warn" : "fail");
      }),
  );
  if (hasTorch) return [...pytorchFindings(facts, gpus, env), ...others];
  if (others.length > 0) return others;
  return [
    ...(noCuda ? [finding("cuda", "fail", noCuda.message, noCuda.advice)] : []),
    notJudged(
      `${python} has no PyTorch, JAX or TensorFlow.`,
      `${another} Or install one. ${installAdvice(facts, gpus)}`,
    ),
  ];
}
