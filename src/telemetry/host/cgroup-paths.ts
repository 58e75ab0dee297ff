import { join } from "node:path";
import { readText } from "../kernel-files.ts";

export interface Cgroup {
  /** Its name within the hierarchy, which matches it to the same group of another v1 controller. */
  path: string;
  folder: string;
  version: 1 | 2;
}

interface Mount {
  root: string;
  point: string;
}

const unescaped = (field: string): string =>
  field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));

function mountsOf(mountinfo: string, controller: string | null): Mount[] {
  return mountinfo.split("\n").flatMap((line) => {
    const [, root, point, type, options = ""] = /^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S+ (\S+)/.exec(line) ?? [];
    const matches =
      controller === null ? type === "cgroup2" : type === "cgroup" && options.split(",").includes(controller);
    return matches && root && point ? [{ root: unescaped(root), point: unescaped(point) }] : [];
  });
}

const steps = (path: string): string[] => path.split("/").filter(Boolean);

/** For each controller, the groups that hold a process, from the outermost that is visible to its own. */
export function locateCgroups(sysroot: string, pid: number | "self" = "self"): (controller: string) => Cgroup[] {
  const memberships = [...(readText(join(sysroot, `proc/${pid}/cgroup`)) ?? "").matchAll(/^\d+:([^:\n]*):(\/.*)$/gm)];
  const mountinfo = memberships.length > 0 ? readText(join(sysroot, "proc/self/mountinfo")) : null;
  return (controller) => {
    // On a hybrid system, a controller that a v1 hierarchy has is absent from the v2 one.
    const [, controllers, path] =
      memberships.find((match) => match[1]?.split(",").includes(controller)) ??
      memberships.find((match) => match[1] === "") ??
      [];
    if (path === undefined) return [];
    const version = controllers ? 1 : 2;
    const mounts =
      mountinfo === null
        ? [{ root: "/", point: `/sys/fs/cgroup/${controllers}` }]
        : mountsOf(mountinfo, version === 1 ? controller : null);
    const own = steps(path);
    // A container's mount starts at its own group, so only the rest of the path is a folder.
    for (const { root, point } of mounts) {
      const above = steps(root);
      const below = own.slice(above.length);
      if (!above.every((step, depth) => step === own[depth]) || below.includes("..")) continue;
      return Array.from({ length: below.length + 1 }, (_, depth) => ({
        path: `/${own.slice(0, above.length + depth).join("/")}`,
        folder: join(sysroot, point, ...below.slice(0, depth)),
        version,
      }));
    }
    return [];
  };
}
