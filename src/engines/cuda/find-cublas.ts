import { realpathSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import { Declined } from "../../graph/backend.ts";
import { emptyOnError, entriesOf, libraryFolders } from "./library-folders.ts";

const SETTING = "GPUBENCH_TUI_CUBLAS";
const FILE = /^libcublas\.so\.(1[123])(?:\.(\d+)[.\d]*)?$/;

export interface Candidate {
  path: string;
  major: number;
  /** Null when only loading it would tell. */
  minor: number | null;
}

/** A wheel's file has only the major version in its name, and the rest in the name of its metadata. */
function wheelMinor(path: string, major: number): string | undefined {
  const metadata = new RegExp(`nvidia_cublas(?:_cu\\d+)?-${major}\\.(\\d+)[^/]*$`);
  return metadata.exec(entriesOf(join(path, "../../../.."), metadata)[0] ?? "")?.[1];
}

function candidatesAt(paths: string[]): Candidate[] {
  const real = new Set(paths.flatMap((path) => emptyOnError(() => [realpathSync(path)])));
  return [...real].flatMap((path) => {
    const [, major, inName] = FILE.exec(basename(path)) ?? [];
    if (major === undefined) return [];
    const minor = inName ?? wheelMinor(path, Number(major));
    return { path, major: Number(major), minor: minor === undefined ? null : Number(minor) };
  });
}

/** Every copy, the newest first: older ones can be much slower on a new card. */
export function findCublas(env: NodeJS.ProcessEnv, root = "/"): Candidate[] {
  const chosen = env[SETTING];
  const places = chosen
    ? [chosen, ...entriesOf(chosen, FILE)]
    : libraryFolders(env, root).flatMap((at) => entriesOf(at, FILE));
  const found = candidatesAt(places.filter(isAbsolute));
  if (chosen && found.length === 0) {
    throw new Declined(
      `${SETTING}=${chosen} names no libcublas.so.11, .12 or .13. Give the full path of that file or its folder, or unset it; \`gpubench-tui setup cuda\` gets one.`,
    );
  }
  return found.sort((a, b) => b.major - a.major || (b.minor ?? 0) - (a.minor ?? 0));
}

/** Why this version cannot work with a driver for CUDA `driverMajor` and a card, or null. */
export function whyUnsuitable({ major, minor }: Candidate, driverMajor: number, capability: number): string | null {
  const olderThan = (least: number, leastMinor: number): boolean =>
    major < least || (major === least && minor !== null && minor < leastMinor);
  if (major > driverMajor) return `needs a driver for CUDA ${major}, and this one is for CUDA ${driverMajor}`;
  if (major >= 13 && capability < 75) return "no longer supports this card";
  // Blackwell came with 12.8, and Ada and Hopper with CUDA 11.8, whose cuBLAS is 11.11.
  const tooOld = capability >= 100 ? olderThan(12, 8) : capability >= 89 && olderThan(11, 11);
  return tooOld ? "is older than this card" : null;
}

export function howToGetCublas(driverMajor: number): string {
  const wheel = `nvidia-cublas-cu${Math.min(12, driverMajor)}`;
  return `Get it with \`pip install -U ${wheel}\`, or set ${SETTING} to the path of libcublas.so.`;
}
