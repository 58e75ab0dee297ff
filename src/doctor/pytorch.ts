// Whether PyTorch in one Python can use these GPUs. Verdicts come from what the build says of itself.
import type { Finding, Verdict } from "../core/check.ts";
import { finding } from "../core/finding.ts";
import type { Gpu } from "../core/reading.ts";
import { joined, plural } from "../core/strings.ts";
import { whyHidden } from "../core/visible.ts";
import { type Cause, driverCuda, whyAllHidden, whyCudaDoesNotStart } from "./cuda-driver.ts";
import { firstLine, type PythonFacts, probePython } from "./probe.ts";
import { whatShadows } from "./shadows.ts";
import { cudaInstall, GET_STARTED, kernelsFor, MIN_DRIVER, pip, rocmInstall } from "./wheels.ts";

export interface PythonSetup {
  python: string;
  gpus: readonly Gpu[];
  env?: NodeJS.ProcessEnv;
}

const NEWEST_CUDA = 139;

/** Those of the one vendor that a framework would be installed for. An AMD card without ROCm only draws the desktop. */
export function computeGpus(gpus: readonly Gpu[]): Gpu[] {
  const able = gpus.filter(
    ({ vendor, rocm, status }) => status !== "lost" && (vendor === "amd" ? rocm : vendor !== "intel"),
  );
  return able.filter(({ vendor }) => vendor === able[0]?.vendor);
}

const said = (verdict: Verdict, { message, advice }: Cause): Finding => finding("pytorch", verdict, message, advice);
const nameOf = ({ version, python }: PythonFacts): string => joined(["PyTorch", version, "in", python], " ");

function visibleOf(gpus: readonly Gpu[], env: NodeJS.ProcessEnv): readonly Gpu[] {
  const visible = gpus.filter((gpu) => !whyHidden(gpu, gpus, env));
  return visible.length > 0 ? visible : gpus;
}

/** How to get a build that suits these GPUs and their driver. */
export function installAdvice(facts: PythonFacts, gpus: readonly Gpu[]): string {
  const vendor = gpus[0]?.vendor;
  if (vendor === "apple") return `Run \`${pip(facts, "install --upgrade torch")}\`, with a Python for arm64.`;
  if (gpus.some(({ name }) => /Tegra|Xavier|Orin|Thor/.test(name ?? "")))
    return "Install NVIDIA's build of PyTorch for this JetPack release.";
  const capabilities = gpus.flatMap(({ computeCapability }) => computeCapability ?? []);
  const cuda = driverCuda(facts, gpus);
  const command = vendor === "amd" ? rocmInstall(facts) : cuda && cudaInstall(facts, cuda, capabilities);
  if (command) return `Run \`${command}\`.`;
  const later = vendor === "nvidia" && cuda && cudaInstall(facts, NEWEST_CUDA, capabilities);
  return later
    ? `Update the driver to ${MIN_DRIVER[Math.floor(NEWEST_CUDA / 10)]} or newer, then run \`${later}\`.`
    : `No build that we know of suits this Python and these GPUs. ${GET_STARTED} lists the current ones.`;
}

/** The cause for the cards among `gpus` that this build has no kernels for, or only PTX. */
export function lackingKernels(facts: PythonFacts, gpus: readonly Gpu[], has: "ptx" | null = null): Cause | null {
  const { architectures } = facts;
  const lacking = gpus.filter(
    ({ computeCapability: own }) => own && architectures.length > 0 && kernelsFor(own, architectures) === has,
  );
  if (lacking.length === 0) return null;
  const cards = new Set(lacking.map((gpu) => `${gpu.name ?? "GPU"} (sm_${gpu.computeCapability?.replace(".", "")})`));
  const slow = has ? " The driver compiles them from PTX when they are first used, which is slow." : "";
  return {
    message: `${nameOf(facts)} has no kernels for the ${[...cards].join(" or ")}: it is built for ${architectures.join(" ")}.${slow}`,
    advice: installAdvice(facts, gpus),
  };
}

function wrongBuild(facts: PythonFacts, gpus: readonly Gpu[]): Cause | null {
  const { cuda, hip } = facts;
  const vendor = gpus[0]?.vendor;
  if (vendor === "apple") return null;
  const advice = installAdvice(facts, gpus);
  if (!(vendor === "amd" ? hip : cuda)) {
    const build = cuda ? "build for CUDA" : hip ? "build for ROCm" : "CPU-only build";
    return {
      message: `${nameOf(facts)} is a ${build}: it has no ${vendor === "amd" ? "ROCm" : "CUDA"} support.`,
      advice,
    };
  }
  if (vendor === "amd") return null;
  const [needed, supported] = [Number.parseInt(cuda ?? "", 10), driverCuda(facts, gpus)];
  if (supported === null || needed <= Math.floor(supported / 10)) return lackingKernels(facts, gpus);
  const driver = joined(["The driver", gpus[0]?.driverVersion], " ");
  const update = MIN_DRIVER[needed] ? `${MIN_DRIVER[needed]} or newer` : `one for CUDA ${needed}`;
  return {
    message: `${driver} is too old for ${nameOf(facts)}: it supports CUDA ${(supported / 10).toFixed(1)}, and this build is for CUDA ${cuda}.`,
    advice: advice.startsWith("Run") ? `${advice} Or update the driver to ${update}.` : advice,
  };
}

/** For a Python that has PyTorch, and `gpus` from `computeGpus`. Causes that each need a fix of their own are all given. */
export function pytorchFindings(facts: PythonFacts, all: readonly Gpu[], env: NodeJS.ProcessEnv): Finding[] {
  const gpus = visibleOf(all, env);
  const noDriver = all[0]?.vendor === "nvidia" ? whyCudaDoesNotStart(facts, all, env) : whyAllHidden(all, env);
  const shadow = whatShadows(facts, env);
  const causes = [facts.version === null ? null : wrongBuild(facts, gpus), noDriver].flatMap((cause) => cause ?? []);
  const error = facts.error ?? facts.cudnnError;
  if (error) {
    // A library is blamed only for an error of the loader's or of cuDNN's.
    const blamed = /\.so\b|symbol|cuDNN|SIG[A-Z]/.test(error) ? shadow : null;
    const what = facts.error ? "does not load" : "cannot use cuDNN";
    const message = joined([`${nameOf(facts)} ${what}: ${firstLine(error)}.`, blamed?.message], " ");
    const ofPython = /^(ModuleNotFound|Attribute|Syntax)Error/.test(error);
    const advice = ofPython ? `\`${pip(facts, "check")}\` names what it lacks.` : installAdvice(facts, gpus);
    causes.push({ message, advice: blamed?.advice ?? advice });
  }
  if (causes.length > 0) return causes.map((cause) => said("fail", cause));
  if (facts.usable === null)
    return [said("not-judged", { message: `${nameOf(facts)} was not tried: ${facts.interrupted}.`, advice: null })];
  if (!facts.usable) {
    const its = facts.complaint ? `: ${firstLine(facts.complaint)}` : ", and gives no reason";
    const message = joined([`${nameOf(facts)} cannot start the GPUs${its}.`, shadow?.message], " ");
    return [said("fail", { message, advice: shadow?.advice ?? null })];
  }
  const warnings = [shadow, lackingKernels(facts, gpus, "ptx")].flatMap((cause) => (cause ? said("warn", cause) : []));
  const build = facts.cuda ? `, for CUDA ${facts.cuda},` : facts.hip ? `, for ROCm ${facts.hip},` : "";
  const message = `${nameOf(facts)}${build} can use ${gpus.length < all.length ? `${gpus.length} of ` : ""}${plural(all.length, "GPU")}.`;
  return warnings.length > 0 ? warnings : [said("pass", { message, advice: null })];
}

/** The first cause and its fix. Null when there is none, no GPU or no PyTorch. */
export function firstCause(facts: PythonFacts, all: readonly Gpu[], env: NodeJS.ProcessEnv): Cause | null {
  const gpus = computeGpus(all);
  if (gpus.length === 0 || !facts.installed?.includes("torch")) return null;
  const failed = pytorchFindings(facts, gpus, env).find(({ verdict }) => verdict === "fail");
  return failed ? { message: failed.message, advice: failed.advice } : null;
}

/** Starts that Python and imports PyTorch, which takes seconds. */
export async function whyPythonCannotUseGpus({ python, gpus, env = process.env }: PythonSetup): Promise<Cause | null> {
  return computeGpus(gpus).length === 0 ? null : firstCause(await probePython(python, "torch", env), gpus, env);
}
