import { spawnSync } from "node:child_process";
import { readIfThere } from "./files.ts";

const PROPERTY = ["org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager"];

/** A warning where systemd-logind would kill a detached process at logout. By default it spares root's. */
export function whyLogoutEndsJobs(
  cgroup: string | null = readIfThere("/proc/self/cgroup"),
  env: NodeJS.ProcessEnv = process.env,
): string | null {
  if (!/\/user-[1-9]\d*\.slice\/session-[^/]+\.scope/.test(cgroup ?? "")) return null;
  const asked = spawnSync("busctl", ["get-property", ...PROPERTY, "KillUserProcesses"], {
    encoding: "utf8",
    timeout: 1000,
    env,
  });
  if (asked.stdout?.trim() !== "b true") return null;
  return "Logging out will end these jobs, since logind has KillUserProcesses=yes. To keep them, run `loginctl enable-linger` once, and start them under `systemd-run --user --scope`.";
}
