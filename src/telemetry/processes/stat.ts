import { type ProcessStat, parseProcessStat } from "../../system/process-stat.ts";
import { readText } from "../kernel-files.ts";

export function readProcessStat(sysroot: string, pid: number): ProcessStat | null {
  return parseProcessStat(readText(`${sysroot}/proc/${pid}/stat`) ?? "");
}
