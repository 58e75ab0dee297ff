// Which build of PyTorch to install. No verdict rests on these tables, so a release that they lack is never called wrong.
// Releases, Pythons and architectures are from PyTorch's RELEASE.md ("Release Compatibility Matrix" and "CUDA Support
// Matrix") and torch/cuda/__init__.py of 2.13. Drivers are from NVIDIA's "CUDA Compatibility" ("Minor Version Compatibility").
import { shellWord } from "./find-python.ts";
import type { PythonFacts } from "./probe.ts";

type Release = readonly [release: string, pythons: readonly [number, number], cudas: readonly number[], rocm?: string];

/** The newest first. CUDA 12.8 is 128, as in its index's name. */
const RELEASES: readonly Release[] = [
  ["2.14", [10, 14], [126, 130]],
  ["2.13", [10, 14], [126, 129, 130], "7.2"],
  ["2.12", [10, 14], [126, 130], "7.2"],
  ["2.11", [10, 14], [126, 128, 130], "7.2"],
  ["2.10", [10, 14], [126, 128, 130], "7.1"],
  ["2.9", [10, 14], [126, 128, 130], "6.4"],
  ["2.8", [9, 13], [126, 128], "6.4"],
  ["2.7", [9, 13], [118, 126, 128], "6.3"],
  ["2.6", [9, 13], [118, 124, 126], "6.2.4"],
  ["2.5", [9, 12], [118, 121, 124], "6.2"],
  ["2.4", [8, 12], [118, 121, 124], "6.1"],
  ["2.3", [8, 12], [118, 121]],
  ["2.2", [8, 12], [118, 121]],
  ["2.1", [8, 11], [118, 121]],
  ["2.0", [8, 11], [118]],
];
/** The sources list no builds for Arm before these. */
const ARM_RELEASES = ["2.14", "2.13", "2.12"];

/** By CUDA's major version. Within one, any minor version runs. */
export const MIN_DRIVER: Readonly<Record<number, number>> = { 11: 450, 12: 525, 13: 580 };

export const GET_STARTED = "https://pytorch.org/get-started/locally/";

function architecturesOf(cuda: number, arm: boolean): string[] {
  const all = cuda < 128 ? [50, 60, 70, 75, 80, 86, 90] : [75, 80, 86, 90, 100, 120];
  return all.filter((each) => !arm || each >= 80).map((each) => `sm_${each}`);
}

/** A kernel runs on later cards of its major version, but one marked `a` only on its own. PTX compiles for any later card. */
export function kernelsFor(capability: string, architectures: readonly string[]): "binary" | "ptx" | null {
  const card = Math.round(10 * Number(capability));
  const fits = (kind: string): boolean =>
    architectures.some((name) => {
      const [, its, digits, suffix] = /^(sm|compute)_(\d+)([af]?)$/.exec(name) ?? [];
      const built = Number(digits);
      if (its !== kind || built > card) return false;
      if (suffix === "a") return built === card;
      return (kind === "compute" && !suffix) || Math.floor(built / 10) === Math.floor(card / 10);
    });
  return fits("sm") ? "binary" : fits("compute") ? "ptx" : null;
}

type Environment = Pick<
  PythonFacts,
  "python" | "pythonMinor" | "machine" | "prefix" | "installed" | "version" | "fromConda"
>;

/** Environments that uv makes have no pip. */
export function pip({ python, installed }: Environment, words: string): string {
  return installed?.includes("pip")
    ? `${shellWord(python)} -m pip ${words.replace(/^uninstall/, "uninstall -y")}`
    : `uv pip ${words} --python ${shellWord(python)}`;
}

/** The installed release if it has a build that suits, and otherwise the newest that has. */
function commandFor(facts: Environment, indexOf: (release: Release) => string | undefined): string | null {
  const { pythonMinor, machine, installed, prefix } = facts;
  const [, version, own] = /^((\d+\.\d+)\.\d+)(\+|$)/.exec(facts.version ?? "") ?? [];
  const suited = RELEASES.filter((each) => {
    const [release, [oldest, newest]] = each;
    const runs = pythonMinor !== null && pythonMinor >= oldest && pythonMinor <= newest;
    return runs && (machine === "x86_64" || (machine === "aarch64" && ARM_RELEASES.includes(release))) && indexOf(each);
  });
  const chosen = suited.find(([release]) => release === own) ?? suited[0];
  if (!chosen) return null;
  // These are built against one build of PyTorch, so they change with it.
  const present = ["torch", "torchvision", "torchaudio"].filter((name) => installed?.includes(name));
  const wanted = [
    chosen[0] === own ? `torch==${version}` : `'torch==${chosen[0]}.*'`,
    ...present.filter((name) => name !== "torch"),
  ];
  const install = pip(
    facts,
    `install ${wanted.join(" ")} --index-url https://download.pytorch.org/whl/${indexOf(chosen)}`,
  );
  if (present.length === 0) return install;
  const remove = facts.fromConda
    ? `conda remove -y --force -p ${shellWord(prefix ?? "")} pytorch${present.length > 1 ? ` && ${pip(facts, `uninstall ${present.slice(1).join(" ")}`)}` : ""}`
    : pip(facts, `uninstall ${present.join(" ")}`);
  return `${remove} && ${install}`;
}

/** `driverCuda` is the newest CUDA that the driver supports, as in 124. Null when no build that we know of suits. */
export function cudaInstall(facts: Environment, driverCuda: number, capabilities: readonly string[]): string | null {
  return commandFor(facts, ([, , cudas]) => {
    const suited = cudas.filter(
      (cuda) =>
        Math.floor(cuda / 10) <= Math.floor(driverCuda / 10) &&
        capabilities.every((each) => kernelsFor(each, architecturesOf(cuda, facts.machine === "aarch64"))),
    );
    const best = suited.findLast((cuda) => cuda <= driverCuda) ?? suited[0];
    return best === undefined ? undefined : `cu${best}`;
  });
}

export const rocmInstall = (facts: Environment): string | null =>
  commandFor(facts, ([, , , rocm]) => rocm && `rocm${rocm}`);
